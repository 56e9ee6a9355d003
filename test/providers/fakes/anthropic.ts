import type {
  ContentBlock,
  Message,
  RawContentBlockDelta,
  RawMessageStreamEvent,
  Tool,
} from '@anthropic-ai/sdk/resources/messages';
import { blocksOf, check, type Params, signatureOf, thinks } from './anthropic-rules.js';
import { act, demand, nextId, pieces, type Vendor } from './fake.js';

export const anthropic: Vendor<Params> = {
  basePath: '/v1',
  answer({ path, headers, params }) {
    demand(path === '/v1/messages', 'Not found');
    const isLogin = headers.authorization && headers['anthropic-beta']?.includes('oauth-2025-04-20');
    demand(headers['x-api-key'] || isLogin, 'x-api-key header is required');
    demand(headers['anthropic-version'], 'anthropic-version: header is required');
    check(params);
    const message = messageOf(contentOf(params), params.model);
    return params.stream ? { events: eventsOf(message) } : { whole: message };
  },
  error: (status, message) => ({
    type: 'error',
    error: { type: status === 400 ? 'invalid_request_error' : 'overloaded_error', message },
  }),
  frame: (event) => `event: ${(event as RawMessageStreamEvent).type}\ndata: ${JSON.stringify(event)}\n\n`,
};

function contentOf(params: Params): ContentBlock[] {
  const results = params.messages
    .flatMap(blocksOf)
    .flatMap((block) => (block.type === 'tool_result' ? [String(block.content)] : []));
  const { text, calls } = act((params.tools?.[0] as Tool | undefined)?.name, results);
  const thinking = `I have ${results.length} results.`;
  const content: ContentBlock[] = [];
  if (thinks(params)) content.push({ type: 'thinking', thinking, signature: signatureOf(params, thinking) });
  if (text) content.push({ type: 'text', text, citations: null });
  for (const { name, args } of calls) {
    content.push({ type: 'tool_use', id: nextId('toolu_'), name, input: args, caller: { type: 'direct' } });
  }
  return content;
}

export function messageOf(content: ContentBlock[], model = 'claude-haiku-4-5'): Message {
  return {
    id: nextId('msg_'),
    type: 'message',
    role: 'assistant',
    model,
    content,
    stop_reason: content.some(({ type }) => type === 'tool_use') ? 'tool_use' : 'end_turn',
    stop_sequence: null,
    stop_details: null,
    container: null,
    diagnostics: null,
    usage: {
      input_tokens: 10,
      cache_read_input_tokens: 80,
      cache_creation_input_tokens: 10,
      output_tokens: 20,
      output_tokens_details: { thinking_tokens: 5 },
      cache_creation: null,
      inference_geo: null,
      server_tool_use: null,
      service_tier: 'standard',
      speed: null,
    },
  };
}

export function eventsOf(message: Message): RawMessageStreamEvent[] {
  const { content, stop_reason, stop_sequence, stop_details, container, usage } = message;
  const noInput = { input_tokens: null, cache_read_input_tokens: null, cache_creation_input_tokens: null };
  return [
    {
      type: 'message_start',
      message: { ...message, content: [], stop_reason: null, usage: { ...usage, output_tokens: 1 } },
    },
    ...content.flatMap((block, index): RawMessageStreamEvent[] => {
      const [content_block, deltas] = split(block);
      return [
        { type: 'content_block_start', index, content_block },
        ...deltas.map((delta) => ({ type: 'content_block_delta' as const, index, delta })),
        { type: 'content_block_stop', index },
      ];
    }),
    {
      type: 'message_delta',
      delta: { stop_reason, stop_sequence, stop_details, container },
      usage: { ...usage, ...noInput },
    },
    { type: 'message_stop' },
  ];
}

function split(block: ContentBlock): [ContentBlock, RawContentBlockDelta[]] {
  switch (block.type) {
    case 'text':
      return [{ ...block, text: '' }, pieces(block.text).map((text) => ({ type: 'text_delta', text }))];
    case 'thinking': {
      const deltas = pieces(block.thinking).map((thinking) => ({
        type: 'thinking_delta' as const,
        thinking,
      }));
      return [
        { ...block, thinking: '', signature: '' },
        [...deltas, { type: 'signature_delta', signature: block.signature }],
      ];
    }
    case 'tool_use': {
      const json = JSON.stringify(block.input);
      const parts = ['', ...(json === '{}' ? [] : pieces(json))];
      return [
        { ...block, input: {} },
        parts.map((partial_json) => ({ type: 'input_json_delta', partial_json })),
      ];
    }
    default:
      return [block, []];
  }
}
