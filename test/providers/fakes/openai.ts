import type {
  ChatCompletionChunk,
  ChatCompletionCreateParams as Params,
} from 'openai/resources/chat/completions';
import { act, demand, demandOnly, nextId, pieces, type Vendor } from './fake.js';

export const openai: Vendor<Params> = {
  basePath: '/v1',
  answer({ params }) {
    check(params);
    const by = (who: string) =>
      params.messages.flatMap(({ role, content }) => (role === who ? [String(content ?? '')] : []));
    const [tool] = params.tools ?? [];
    const { text, calls } = act(tool?.type === 'function' ? tool.function.name : undefined, by('tool'));
    const toolCalls = calls.map(({ name, args }) => ({
      id: nextId('call_'),
      type: 'function' as const,
      function: { name, arguments: JSON.stringify(args) },
    }));
    const head = { id: nextId('chatcmpl-'), created: 1, model: params.model };
    const finish = calls.length > 0 ? 'tool_calls' : 'stop';
    if (!params.stream) {
      const message = {
        role: 'assistant',
        content: text || null,
        tool_calls: calls.length > 0 ? toolCalls : undefined,
      };
      return {
        whole: {
          ...head,
          object: 'chat.completion',
          choices: [{ index: 0, message, finish_reason: finish }],
        },
      };
    }
    const deltas: ChatCompletionChunk.Choice.Delta[] = [
      { role: 'assistant' },
      ...pieces(text).map((content) => ({ content })),
      ...toolCalls.map((call, index) => ({ tool_calls: [{ index, ...call }] })),
      {},
    ];
    const events = deltas.map(
      (delta, at): ChatCompletionChunk => ({
        ...head,
        object: 'chat.completion.chunk',
        choices: [{ index: 0, delta, finish_reason: at === deltas.length - 1 ? finish : null }],
      }),
    );
    return { events };
  },
  error: (status, message) => ({
    error: { message, type: status === 400 ? 'invalid_request_error' : 'server_error' },
  }),
  frame: (event) => `data: ${JSON.stringify(event)}\n\n`,
  trailer: 'data: [DONE]\n\n',
};

function check({ messages }: Params): void {
  const awaited = new Set<string>();
  for (const message of messages) {
    demand(!('thinking_blocks' in message), "Unknown parameter: 'messages[1].thinking_blocks'.");
    if (message.role === 'tool') {
      demand(
        awaited.delete(message.tool_call_id),
        "messages with role 'tool' must be a response to a preceding message",
      );
      continue;
    }
    demand(awaited.size === 0, "An assistant message with 'tool_calls' must be followed by tool messages");
    for (const call of (message.role === 'assistant' && message.tool_calls) || []) {
      demandOnly(
        call,
        ['id', 'type', 'function', 'index'],
        (name) => `Unknown parameter: 'messages[1].tool_calls[0].${name}'.`,
      );
      demand(call.id.length <= 40, "Invalid 'messages[1].tool_calls[0].id': string too long.");
      awaited.add(call.id);
    }
  }
}
