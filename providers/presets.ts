import type { EndpointName, Prefill, Preset } from '../src/core/index.js';

const CHAT: EndpointName[] = ['chat'];
const WITH_EMBEDDINGS: EndpointName[] = ['chat', 'embeddings'];
const WITH_RESPONSES: EndpointName[] = ['chat', 'responses'];
const ALL: EndpointName[] = ['chat', 'responses', 'embeddings'];
const AUDIO: EndpointName[] = ['speech', 'transcriptions', 'translations'];

/** OpenAI's fields for its own storage, caching and abuse tracking. */
const BOOKKEEPING = [
  'store',
  'metadata',
  'safety_identifier',
  'prompt_cache_key',
  'prompt_cache_options',
  'prompt_cache_retention',
];

const PARTIAL: Prefill = { dialect: 'chat', messageFields: { partial: true }, echoes: 'never' };
const VERSIONED = { pathVersion: '/v1' };
const ALSO_MESSAGES = { messagesPath: '/anthropic/v1' };
const ONLY_MESSAGES: Partial<Preset> = { wire: 'anthropic', endpoints: ['messages'], quirks: VERSIONED };

function compatible(baseUrl: string | undefined, variable: string, rest: Partial<Preset> = {}): Preset {
  return { wire: 'openai', baseUrl, keyVariables: [variable], endpoints: CHAT, quirks: {}, ...rest };
}

export const PRESETS: Readonly<Record<string, Preset>> = {
  openai: compatible('https://api.openai.com/v1', 'OPENAI_API_KEY', {
    // OpenAI has no rerank, but this type also stands for any server that copies its API.
    endpoints: [...ALL, ...AUDIO, 'images', 'moderations', 'completions', 'rerank'],
    quirks: { currentOpenAi: true, toolIds: 'short' },
  }),
  // This is where Codex goes when it is signed in with ChatGPT.
  chatgpt: {
    wire: 'openai',
    baseUrl: 'https://chatgpt.com/backend-api/codex',
    keyVariables: [],
    isPlan: true,
    endpoints: ['responses'],
    quirks: { currentOpenAi: true, toolIds: 'short', onlyStreams: true, lacksOperations: ['input_tokens'] },
  },
  azure: compatible(undefined, 'AZURE_OPENAI_API_KEY', {
    endpoints: [...ALL, 'messages', ...AUDIO, 'images', 'completions'],
    quirks: {
      currentOpenAi: true,
      toolIds: 'short',
      foreignFields: 'vendors',
      familyByDialect: { messages: 'claude' },
    },
  }),
  anthropic: compatible('https://api.anthropic.com/v1', 'ANTHROPIC_API_KEY', {
    wire: 'anthropic',
    quirks: VERSIONED,
  }),
  gemini: compatible('https://generativelanguage.googleapis.com/v1beta', 'GEMINI_API_KEY', {
    wire: 'gemini',
    // In the order of Google's own SDK.
    keyVariables: ['GOOGLE_API_KEY', 'GEMINI_API_KEY'],
    endpoints: WITH_EMBEDDINGS,
    quirks: { pathVersion: '/v1beta' },
  }),
  bedrock: compatible(undefined, 'AWS_BEARER_TOKEN_BEDROCK', {
    endpoints: ['chat', 'responses', 'messages'],
    quirks: {
      familyByDialect: { messages: 'claude', responses: 'gpt' },
      lacksOperations: ['count_tokens'],
    },
  }),
  vertex: {
    wire: 'gemini',
    keyVariables: [],
    endpoints: ['chat', 'messages'],
    quirks: { familyByDialect: { messages: 'claude', gemini: 'gemini' }, storageScheme: 'gs:' },
  },
  openrouter: compatible('https://openrouter.ai/api/v1', 'OPENROUTER_API_KEY', {
    endpoints: [...ALL, 'messages', 'completions'],
  }),
  // Its Responses API ignores the items that it does not know, such as Codex's tools.
  deepseek: compatible('https://api.deepseek.com', 'DEEPSEEK_API_KEY', {
    quirks: { ...ALSO_MESSAGES, reasoningFields: 'require' },
  }),
  groq: compatible('https://api.groq.com/openai/v1', 'GROQ_API_KEY', {
    endpoints: [...WITH_RESPONSES, ...AUDIO],
    quirks: { reasoningFields: 'drop', foreignFields: 'all', drops: BOOKKEEPING },
  }),
  mistral: compatible('https://api.mistral.ai/v1', 'MISTRAL_API_KEY', {
    endpoints: [...WITH_EMBEDDINGS, 'transcriptions', 'moderations'],
    quirks: {
      toolIds: 'nine',
      reasoningFields: 'drop',
      foreignFields: 'all',
      renames: { seed: 'random_seed' },
      drops: [...BOOKKEEPING, 'user', 'service_tier', 'stream_options'],
      prefill: { dialect: 'chat', messageFields: { prefix: true }, echoes: 'always' },
    },
  }),
  xai: compatible('https://api.x.ai/v1', 'XAI_API_KEY', { endpoints: [...WITH_RESPONSES, 'images'] }),
  together: compatible('https://api.together.xyz/v1', 'TOGETHER_API_KEY', {
    endpoints: [...WITH_EMBEDDINGS, ...AUDIO, 'images', 'completions', 'rerank'],
  }),
  dashscope: compatible('https://dashscope-intl.aliyuncs.com/compatible-mode/v1', 'DASHSCOPE_API_KEY', {
    endpoints: ALL,
    quirks: { messagesPath: '/apps/anthropic/v1', prefill: PARTIAL },
  }),
  moonshot: compatible('https://api.moonshot.ai/v1', 'MOONSHOT_API_KEY', {
    quirks: { ...ALSO_MESSAGES, reasoningFields: 'require', prefill: PARTIAL },
  }),
  minimax: compatible('https://api.minimax.io/v1', 'MINIMAX_API_KEY', {
    quirks: { ...ALSO_MESSAGES, singleSystem: true },
  }),
  // These two addresses take the keys of the vendors' coding plans.
  zai: compatible('https://api.z.ai/api/anthropic/v1', 'ZAI_API_KEY', ONLY_MESSAGES),
  kimi: compatible('https://api.kimi.com/coding/v1', 'KIMI_API_KEY', ONLY_MESSAGES),
  // Local servers know only part of Responses and Messages, and some ignore the rest. Translation always works.
  ollama: compatible('http://localhost:11434/v1', 'OLLAMA_API_KEY', {
    keyless: true,
    endpoints: [...WITH_EMBEDDINGS, 'completions'],
    quirks: VERSIONED,
  }),
  'llama.cpp': compatible('http://localhost:8080/v1', 'LLAMA_API_KEY', {
    keyless: true,
    endpoints: [...WITH_EMBEDDINGS, 'completions', 'rerank'],
    quirks: { prefill: { dialect: 'chat', echoes: 'in-json' } },
  }),
  vllm: compatible('http://localhost:8000/v1', 'VLLM_API_KEY', {
    keyless: true,
    endpoints: [...WITH_EMBEDDINGS, 'completions', 'rerank', 'transcriptions', 'translations'],
    quirks: {
      ...VERSIONED,
      prefill: {
        dialect: 'chat',
        requestFields: { continue_final_message: true, add_generation_prompt: false },
        echoes: 'never',
      },
    },
  }),
};
