import type {
  ContentBlockParam,
  MessageCreateParams,
  MessageParam,
  Tool,
} from '@anthropic-ai/sdk/resources/messages';
import { demand, demandOnly, sign } from './fake.js';

/** The SDK's version of the API has dropped the sampling fields that 2023-06-01 takes. */
export type Params = MessageCreateParams & { temperature?: number; top_p?: number; top_k?: number };

const VERSIONS: Record<string, number> = {
  'claude-haiku-4-5': 4.5,
  'claude-sonnet-4-6': 4.6,
  'claude-opus-4-8': 4.8,
  'claude-opus-5-5': 5.5,
  'claude-sonnet-5-6': 5.6,
};

export const MODELS = Object.keys(VERSIONS);

const FIELDS: (keyof Params)[] = [
  'model',
  'max_tokens',
  'messages',
  'system',
  'stream',
  'tools',
  'tool_choice',
  'thinking',
  'output_config',
  'stop_sequences',
  'metadata',
  'cache_control',
  'context_management' as keyof Params,
  'temperature',
  'top_p',
  'top_k',
];
const IMAGE_STARTS = {
  'image/png': 'iVBOR',
  'image/jpeg': '/9j/',
  'image/gif': 'R0lG',
  'image/webp': 'UklG',
};

export const blocksOf = ({ content }: Pick<MessageParam, 'content'>): ContentBlockParam[] =>
  typeof content === 'string' ? [{ type: 'text', text: content }] : content;

export const thinks = ({ model, thinking }: Params) =>
  (VERSIONS[model] ?? 0) >= 5.5 || thinking?.type === 'enabled' || thinking?.type === 'adaptive';

/** On the newest models a signature also binds the system prompt's text, wherever its cache marks are. */
export const signatureOf = ({ model, system }: Params, thinking: string) =>
  sign(thinking, (VERSIONS[model] ?? 0) >= 5.5 ? textsOf(system) : undefined);

const textsOf = (system: Params['system']) =>
  typeof system === 'string' ? [system] : system?.map(({ text }) => text);

export function check(params: Params): void {
  const version = VERSIONS[params.model];
  demand(version, `model: ${params.model}`);
  demandOnly(params, FIELDS, (name) => `${name}: Extra inputs are not permitted`);
  const cap = version >= 4.6 ? 128_000 : 64_000;
  demand(params.max_tokens > 0, 'max_tokens: Field required');
  demand(params.max_tokens <= cap, `max_tokens: ${params.max_tokens} > ${cap}, which is the maximum allowed`);
  demand(
    (params.stop_sequences ?? []).every((stop) => stop.trim()),
    'stop_sequences: each must contain non-whitespace',
  );
  demand(
    JSON.stringify(params).split('"cache_control":').length <= 5,
    'A maximum of 4 blocks with cache_control may be provided',
  );
  if (params.system) for (const block of blocksOf({ content: params.system })) checkBlock(block, params);
  if (params.output_config?.format) checkSchema(params.output_config.format.schema);
  checkSampling(params, version);
  checkThinking(params, version);
  checkTools(params, version);
  checkMessages(params, version);
}

function checkSampling(params: Params, version: number): void {
  const { temperature, top_p, top_k } = params;
  if ([temperature, top_p, top_k].every((value) => value === undefined)) return;
  demand(version < 4.7, '`temperature` is deprecated for this model.');
  demand(!thinks(params), '`temperature` may only be set to 1 when thinking is enabled.');
  demand((temperature ?? 0) <= 1, 'temperature: range: 0..1');
  demand(
    temperature === undefined || top_p === undefined,
    '`temperature` and `top_p` cannot both be specified',
  );
}

function checkThinking(params: Params, version: number): void {
  const { thinking, max_tokens, messages, output_config } = params;
  demand(
    thinks(params) || !JSON.stringify(params).includes('"clear_thinking_'),
    '`clear_thinking_20251015` strategy requires `thinking` to be enabled',
  );
  demand(!output_config?.effort || version >= 4.6, 'This model does not support the effort parameter.');
  demand(thinking?.type !== 'adaptive' || version >= 4.6, 'adaptive thinking is not supported on this model');
  demand(
    thinking?.type !== 'disabled' || version < 5.5,
    'thinking.type.disabled is not supported for this model',
  );
  demand(
    output_config?.effort !== 'xhigh' || version >= 4.7,
    'This model does not support effort level xhigh',
  );
  if (thinking?.type !== 'enabled') return;
  demand(version <= 4.6, 'thinking.type.enabled is not supported for this model');
  demand(thinking.budget_tokens >= 1024, 'thinking.enabled.budget_tokens: must be at least 1024');
  demand(thinking.budget_tokens < max_tokens, '`max_tokens` must be greater than `thinking.budget_tokens`');
  const question = messages.findLastIndex(
    (message) => message.role === 'user' && blocksOf(message).every(({ type }) => type !== 'tool_result'),
  );
  const opening = messages[question + 1];
  demand(
    !opening || blocksOf(opening)[0]?.type.endsWith('thinking'),
    'Expected `thinking` or `redacted_thinking`',
  );
}

function checkTools(params: Params, version: number): void {
  const { tools = [], tool_choice: choice } = params;
  demand(!choice || tools.length > 0, 'tool_choice may only be specified while providing tools');
  if (choice?.type === 'any' || choice?.type === 'tool') {
    demand(version < 5.5, 'tool_choice: forced tool use is not supported for this model');
    demand(!thinks(params), 'Thinking may not be enabled when tool_choice forces tool use.');
  }
  for (const tool of tools as Tool[]) {
    demand(/^[\w-]{1,128}$/.test(tool.name), 'tools.0.custom.name: String should match pattern');
    demand(tool.input_schema?.type === 'object', 'tools.0.custom.input_schema.type: Field required');
    demand(
      ['anyOf', 'oneOf', 'allOf'].every((keyword) => !(keyword in tool.input_schema)),
      'tools.0.custom.input_schema: input_schema does not support oneOf, allOf, or anyOf at the top level',
    );
    if (tool.strict) checkSchema(tool.input_schema);
  }
}

function checkSchema(schema: Record<string, unknown>): void {
  for (const keyword of ['minimum', 'maximum', 'minLength', 'maxLength', 'maxItems', 'oneOf']) {
    demand(!(keyword in schema), `schema: '${keyword}' is not supported`);
  }
  demand(
    schema.type !== 'object' || schema.additionalProperties === false,
    "schema: 'additionalProperties' must be false",
  );
  const { properties, $defs, items, anyOf } = schema as Record<string, object | undefined>;
  for (const inner of [properties, $defs, anyOf, items && [items]].flatMap((held) =>
    Object.values(held ?? {}),
  )) {
    checkSchema(inner);
  }
}

function checkMessages(params: Params, version: number): void {
  const { messages } = params;
  demand(messages[0]?.role === 'user', 'messages: first message must use the "user" role');
  const seen = new Set<string>();
  let awaited: string[] = [];
  for (const [index, message] of messages.entries()) {
    if (message.role === 'system') {
      demand(version >= 4.8, "role 'system' is not supported on this model");
      demand(
        messages[index - 1]?.role === 'user' && messages[index + 1]?.role !== 'user',
        `messages.${index}: role 'system' must follow a user turn, and be last or precede an assistant turn`,
      );
    }
    const fields = ['role', 'content', ...(message.role === 'system' ? ['output_config'] : [])];
    demandOnly(message, fields, (name) => `messages.0.${name}: Extra inputs are not permitted`);
    const blocks = blocksOf(message);
    demand(blocks.length > 0, 'messages: all messages must have non-empty content');
    for (const block of blocks) checkBlock(block, params);
    demand(
      blocks[0]?.type.endsWith('thinking') || !blocks.some(({ type }) => type.endsWith('thinking')),
      'If an assistant message contains any thinking blocks, the first block must be `thinking`.',
    );
    const answered = blocks.flatMap((block) => (block.type === 'tool_result' ? [block.tool_use_id] : []));
    demand(
      answered.every((id) => awaited.includes(id)),
      'unexpected `tool_use_id` found in `tool_result` blocks',
    );
    demand(
      new Set(answered).size === awaited.length &&
        blocks.slice(0, awaited.length).every(({ type }) => type === 'tool_result'),
      '`tool_use` ids were found without `tool_result` blocks immediately after',
    );
    awaited = blocks.flatMap((block) => (block.type === 'tool_use' ? [block.id] : []));
    for (const id of awaited) demand(!seen.has(id) && seen.add(id), '`tool_use` ids must be unique');
  }
  const last = messages.at(-1) as MessageParam;
  if (last.role !== 'assistant') return;
  const end = blocksOf(last).at(-1);
  demand(
    version < 4.6 && !params.output_config?.format,
    'This model does not support assistant message prefill.',
  );
  demand(
    end?.type === 'text' && !/\s$/.test(end.text),
    'final assistant content cannot end with trailing whitespace',
  );
}

function checkBlock(block: ContentBlockParam, params: Params): void {
  switch (block.type) {
    case 'text':
      demand(block.text.trim(), 'messages: text content blocks must contain non-whitespace text');
      break;
    case 'image':
      if (block.source.type !== 'base64') break;
      demand(
        block.source.data.startsWith(IMAGE_STARTS[block.source.media_type]),
        'Image does not match the provided media type',
      );
      break;
    case 'document':
      demand(
        block.source.type !== 'base64' || block.source.media_type === 'application/pdf',
        'Input should be application/pdf',
      );
      break;
    case 'tool_use':
      demand(/^[\w-]+$/.test(block.id), 'tool_use.id: String should match pattern');
      demand(block.input?.constructor === Object, 'tool_use.input: Input should be a valid dictionary');
      break;
    case 'tool_result':
      for (const inner of Array.isArray(block.content) ? block.content : []) {
        demand(
          !('cache_control' in inner),
          'cache_control may not be specified within `tool_result.content`',
        );
        checkBlock(inner as ContentBlockParam, params);
      }
      break;
    case 'thinking':
      demand(
        block.signature === signatureOf(params, block.thinking),
        'messages.1.content.0: Invalid `signature` in `thinking` block',
      );
      break;
    default:
      demand(
        block.type === 'redacted_thinking',
        `Input tag '${block.type}' does not match any of the expected tags`,
      );
  }
}
