// The pieces of a stream in each dialect: its start, one token, and its end.
const about = { id: 'chatcmpl-bench00000000000000000000000', created: 1_800_000_000, model: 'bench' };
const usage = { prompt_tokens: 30, completion_tokens: 90, total_tokens: 120 };
const message = { role: 'assistant', content: 'Light scatters. '.repeat(25) };
const choices = [{ index: 0, message, finish_reason: 'stop' }];
export const ANSWER = Buffer.from(JSON.stringify({ ...about, object: 'chat.completion', choices, usage }));

const chunk = (delta, finish_reason = null) =>
  `data: ${JSON.stringify({ ...about, object: 'chat.completion.chunk', choices: [{ index: 0, delta, logprobs: null, finish_reason }] })}\n\n`;
const named = (...events) =>
  events.map((data) => `event: ${data.type}\ndata: ${JSON.stringify(data)}\n\n`).join('');
const stream = (...pieces) => pieces.map((piece) => Buffer.from(piece));
const DONE = 'data: [DONE]\n\n';

const counts = { input_tokens: 30, output_tokens: 90 };
const item = { id: 'msg_bench', type: 'message', role: 'assistant', content: [] };
const place = { item_id: item.id, output_index: 0, content_index: 0 };
const part = { type: 'output_text', text: '', annotations: [] };
const response = { id: 'resp_bench', object: 'response', model: 'bench', output: [] };
const done = { ...item, status: 'completed', content: [{ ...part, text: ' token'.repeat(100) }] };

const candidates = (text, finishReason) =>
  `data: ${JSON.stringify({
    candidates: [{ content: { role: 'model', parts: [{ text }] }, finishReason, index: 0 }],
    usageMetadata: { promptTokenCount: 30, candidatesTokenCount: 90, totalTokenCount: 120 },
    modelVersion: 'bench',
    responseId: 'bench',
  })}\r\n\r\n`;

/** By the last part of the path. */
export const STREAMS = {
  completions: stream('', chunk({ content: ' token' }), chunk({}, 'stop') + DONE),
  'streamGenerateContent?alt=sse': stream('', candidates(' token'), candidates('', 'STOP')),
  messages: stream(
    named(
      { type: 'message_start', message: { ...item, model: 'bench', usage: counts } },
      { type: 'content_block_start', index: 0, content_block: { type: 'text', text: '' } },
    ),
    named({ type: 'content_block_delta', index: 0, delta: { type: 'text_delta', text: ' token' } }),
    named(
      { type: 'content_block_stop', index: 0 },
      { type: 'message_delta', delta: { stop_reason: 'end_turn' }, usage: counts },
      { type: 'message_stop' },
    ),
  ),
  responses: stream(
    named(
      { type: 'response.created', response: { ...response, status: 'in_progress' } },
      { type: 'response.output_item.added', output_index: 0, item },
      { type: 'response.content_part.added', ...place, part },
    ),
    named({
      type: 'response.output_text.delta',
      sequence_number: 3,
      ...place,
      delta: ' token',
      logprobs: [],
    }),
    named(
      { type: 'response.output_item.done', output_index: 0, item: done },
      {
        type: 'response.completed',
        response: { ...response, status: 'completed', output: [done], usage: counts },
      },
    ),
  ),
};

const toCall = (fields) => chunk({ tool_calls: [{ index: 0, ...fields }] });
export const ARGUMENT_BYTES = 16;
export const TOOL_CALL = stream(
  toCall({ id: 'call_1', type: 'function', function: { name: 'write', arguments: '{"text":"' } }),
  toCall({ function: { arguments: 'x'.repeat(ARGUMENT_BYTES) } }),
  toCall({ function: { arguments: '"}' } }) + chunk({}, 'tool_calls') + DONE,
);
