import OpenAI from 'openai';
import { chatEndpoint, chatTarget } from '../../../../providers/dialects/chat/index.js';
import { PRESETS } from '../../../../providers/presets.js';
import { targetOf } from '../../../../src/config/target.js';
import { Body, keyOf } from '../../../../src/core/index.js';

export const user = (content) => ({ role: 'user', content });
export const system = (content) => ({ role: 'system', content });
export const assistant = (content) => ({ role: 'assistant', content });
export const call = (id, args = '{}', name = 'weather') => ({
  id,
  type: 'function',
  function: { name, arguments: args },
});
export const calling = (...calls) => ({ role: 'assistant', content: null, tool_calls: calls });
export const result = (id, content = 'Sunny') => ({ role: 'tool', tool_call_id: id, content });
export const toolTurn = (id) => [user('Hi'), calling(call(id)), result(id)];
export const tool = (name, parameters, more) => ({
  type: 'function',
  function: { name, parameters, ...more },
});
export const WEATHER = tool('weather', { type: 'object', properties: { city: { type: 'string' } } });
export const PNG = 'iVBORw0KGgoAAAANSUhEUg==';
export const image = (url) => ({ type: 'image_url', image_url: { url } });

export function bodyOf(request = {}) {
  if (request instanceof Body) return request;
  if (typeof request === 'string') return Body.parse(Buffer.from(request));
  return Body.of({ model: 'chat', messages: [user('Hi')], ...request });
}

export const jsonOf = (body) => JSON.parse(body.bytes());
export const promptOf = (request) => chatEndpoint.dialect.readPrompt(bodyOf(request));

/** An attempt at a target such as `mistral/small`, on its preset. */
export function outbound(id, request, { streamUsage = false, requiresFinishReason = true, learned } = {}) {
  const [type, ...model] = id.split('/');
  const provider = { name: type, type, quirks: PRESETS[type].quirks, streamUsage };
  const target = targetOf('chat', provider, model.join('/'), {
    priority: 0,
    weight: 1,
    dialects: ['chat'],
    requiresFinishReason,
  });
  const body = bodyOf(request);
  const stream = body.get('stream') === true;
  return { id: 'a1', stream, body, headers: {}, target, key: keyOf('k'), sessionData: new Map(), learned };
}

export const relayed = (...given) => jsonOf(chatTarget.relay(outbound(...given)).body);

export const writerFor = (request, route = {}) =>
  chatEndpoint.writer({ id: 'r1', route, body: bodyOf(request), startedAt: 1_700_000_000_000 });

export const chunk = (delta, choice, outer) => ({
  id: 'c-1',
  object: 'chat.completion.chunk',
  created: 1,
  model: 'm',
  choices: [{ index: 0, delta, finish_reason: null, ...choice }],
  ...outer,
});
export const ending = (finish_reason = 'stop', choice) => chunk({}, { finish_reason, ...choice });

/** The frames of a stream's chunks, read as the engine reads them. */
export function framesOf(reader, chunks) {
  return chunks.map((json) => {
    const data = typeof json === 'string' ? json : JSON.stringify(json);
    return { raw: `data: ${data}\n\n`, events: reader.endMarker(data) ?? reader.event(json, data) };
  });
}

/** What OpenAI's SDK makes of a stream. */
export function assemble(sse) {
  const fetch = async () => new Response(sse, { headers: { 'content-type': 'text/event-stream' } });
  const client = new OpenAI({ apiKey: 'dummy', baseURL: 'http://127.0.0.1/v1', fetch, maxRetries: 0 });
  return client.chat.completions.stream({ model: 'chat', messages: [user('Hi')] }).finalChatCompletion();
}
