// Scripts for providers that have a window, and that call tools.
import { beginStream, chunk, completion, DONE, refuses, sendJson } from '../../support/upstream.js';
import { flawIn } from './histories.js';

export const tokensIn = ({ body }, density = 3) => Math.ceil(JSON.stringify(body.messages).length / density);

/** Refuses a history that is unsound or over `window`, and leaves the rest to `script`. */
export const strict = (window, script, density) => (call, response) => {
  const flaw = flawIn(call.body.messages);
  const tokens = tokensIn(call, density);
  const overflow = `This model's maximum context length is ${window} tokens. However, your messages resulted in ${tokens} tokens.`;
  if (flaw)
    return refuses(400, `Invalid messages: ${flaw}`, { type: 'invalid_request_error' })(call, response);
  return (tokens > window ? refuses(400, overflow, { code: 'context_length_exceeded' }) : script)(
    call,
    response,
  );
};

/** Calls one tool. In a stream its arguments come three characters at a time. */
export const callsTool =
  (name, args, { id = 'call_1', text = '' } = {}) =>
  (call, response) => {
    const toolCall = (written) => ({ id, type: 'function', function: { name, arguments: written } });
    if (!call.body.stream) {
      const message = { content: text || null, tool_calls: [toolCall(args)] };
      return sendJson(response, 200, completion(call, message, 'tool_calls'));
    }
    beginStream(call, response, text);
    const deltas = [
      toolCall(''),
      ...args.match(/.{1,3}/gs).map((part) => ({ function: { arguments: part } })),
    ];
    for (const delta of deltas) response.write(chunk(call, { tool_calls: [{ index: 0, ...delta }] }));
    response.end(chunk(call, {}, 'tool_calls') + DONE);
  };

/** The first choice of the route `chat`, as the SDK puts it together. */
export async function choiceFrom({ openai }, request, stream) {
  const body = { model: 'chat', ...request };
  const { completions } = openai.chat;
  return (await (stream ? completions.stream(body).finalChatCompletion() : completions.create(body)))
    .choices[0];
}
