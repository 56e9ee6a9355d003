import { MessageStream } from '@anthropic-ai/sdk/lib/MessageStream';
import { messagesEndpoint, messagesTarget } from '../../../../providers/dialects/messages/index.js';
import { targetOf } from '../../../../src/config/target.js';
import { atOnce, Body, dataOf, EventSplitter, keyOf, textTurn } from '../../../../src/core/index.js';
import { eventsOf } from '../../fakes/anthropic.js';

export const HAIKU = 'claude-haiku-4-5';
export const OPUS = 'claude-opus-5-5';
export const MARK = { cache_control: { type: 'ephemeral' } };
export const PNG = 'iVBORw0KGgoAAAANSUhEUg==';
export const PDF = 'JVBERi0xLjQK';
export const CITY = { type: 'object', properties: { city: { type: 'string' } } };
export const WEATHER = { name: 'weather', input_schema: CITY };

export const text = (words) => ({ type: 'text', text: words });
export const thought = (words, signature = `signed ${words}`) => ({
  type: 'thinking',
  thinking: words,
  signature,
});
export const use = (id, input = {}) => ({ type: 'tool_use', id, name: 'weather', input });
export const result = (id, content = 'Sunny') => ({ type: 'tool_result', tool_use_id: id, content });
export const user = (...content) => ({ role: 'user', content });
export const assistant = (...content) => ({ role: 'assistant', content });
export const HI = user(text('Hi'));

/** A Messages request, given as fields or as JSON text. */
export const bodyOf = (request) =>
  typeof request === 'string'
    ? Body.parse(Buffer.from(request))
    : Body.of({ model: 'chat', max_tokens: 4000, messages: [HI], ...request });

export const jsonOf = (body) => JSON.parse(body.bytes());
export const read = (request) => messagesEndpoint.dialect.readPrompt(bodyOf(request));

export function outbound(model, { provider, ...rest } = {}) {
  const target = targetOf('chat', { name: 'anthropic', type: 'anthropic', quirks: {}, ...provider }, model, {
    priority: 0,
    weight: 1,
  });
  return {
    id: 'attempt',
    stream: false,
    headers: {},
    key: keyOf('secret'),
    sessionData: new Map(),
    target,
    ...rest,
  };
}

export const promptOf = ({ turns = [textTurn('user', 'Hi')], tools = [], ...options } = {}) => ({
  turns,
  tools,
  options: { toolChoice: 'auto', parallelTools: true, stop: [], ...options },
  needs: [],
  leftOut: [],
});

export const toolOf = (fields) => read({ tools: [{ ...WEATHER, ...fields }] }).tools[0];
export const callPart = (id, json = '{}') => ({ kind: 'tool-call', id, name: 'weather', text: json });
export const resultTurn = (id, parts = [{ kind: 'text', text: 'Sunny' }]) => ({
  role: 'tool',
  parts: [{ kind: 'tool-result', id, parts }],
});

/** What translation makes of a prompt's fields. */
export function translate(model, fields, settings) {
  const { body, headers } = atOnce(
    messagesTarget.translation.write(promptOf(fields), outbound(model, settings)),
  );
  return { body, headers, json: jsonOf(body) };
}

/** The body after the first workaround that answers this complaint and changes something. */
export function workAround(body, message) {
  const failure = { reason: 'bad_request', message };
  return messagesTarget.workarounds.map((one) => one.answers(failure) && one.apply(body)).find(Boolean);
}

export const readerFor = (fields) =>
  messagesTarget.reader(outbound(HAIKU, { body: Body.of({}) }), fields && promptOf(fields));

/** Reads events as the engine does. */
export const framesOf = (reader, events) =>
  events.map((json) => {
    const data = JSON.stringify(json);
    const raw = `event: ${json.type}\ndata: ${data}\n\n`;
    return { raw, json, events: reader.event(json, data) };
  });

export const READINGS = [
  ['whole', (message, fields) => readerFor(fields).whole(message, JSON.stringify(message))],
  [
    'streamed',
    (message, fields) => framesOf(readerFor(fields), eventsOf(message)).flatMap(({ events }) => events),
  ],
];

export const dataIn = (sse) => new EventSplitter().push(sse).map((event) => JSON.parse(dataOf(event)));

/** The message that Anthropic's SDK makes of a stream. */
export function assemble(sse) {
  const lines = new Blob(dataIn(sse).map((event) => `${JSON.stringify(event)}\n`));
  return MessageStream.fromReadableStream(lines.stream()).finalMessage();
}
