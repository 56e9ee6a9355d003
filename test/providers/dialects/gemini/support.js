// Chat requests on their way to Gemini, and its replies on their way back.

import { randomUUID } from 'node:crypto';
import { chatEndpoint } from '../../../../providers/dialects/chat/index.js';
import { geminiTarget } from '../../../../providers/dialects/gemini/index.js';
import { resolveConfig } from '../../../../src/config/index.js';
import { Routing } from '../../../../src/config/routing.js';
import { atOnce, Body, promptOf } from '../../../../src/core/index.js';

export const FLASH = 'gemini-3.6-flash';
export const OLD = 'gemini-2.5-flash';
export const STAND_IN = 'skip_thought_signature_validator';
export const PNG = 'iVBORw0KGgoAAAANSUhEUg==';
export const PDF = 'JVBERi0xLjQK';
export const WEATHER = {
  type: 'function',
  function: { name: 'weather', parameters: { type: 'object', properties: { city: { type: 'string' } } } },
};

export const user = (content) => ({ role: 'user', content });
export const call = (id, args = '{}') => ({
  id,
  type: 'function',
  function: { name: 'weather', arguments: args },
});
export const calling = (...calls) => ({ role: 'assistant', content: null, tool_calls: calls });
export const result = (id, content = 'Sunny') => ({ role: 'tool', tool_call_id: id, content });
export const toolTurn = (id) => [user('Hi'), calling(call(id)), result(id)];
export const image = (url) => ({ type: 'image_url', image_url: { url } });
export const file = (data, filename) => ({ type: 'file', file: { file_data: data, filename } });
export const schemaFormat = (schema) => ({ type: 'json_schema', json_schema: { name: 'answer', schema } });

const config = resolveConfig({ providers: { gemini: { keys: 'secret' } } }, { env: {} });
const targetOf = (model) => new Routing(config).find(`gemini/${model}`, 'chat', true).targets[0];

/** A request is given as fields or as JSON text. */
function bodyOf(request) {
  if (typeof request === 'string') return Body.parse(Buffer.from(request));
  return Body.of({ model: 'chat', messages: [user('Hi')], ...request });
}

export function lacks(model, request) {
  const prompt = promptOf(chatEndpoint, bodyOf(request));
  return prompt.needs[0] ?? geminiTarget.translation.lacks(prompt, targetOf(model));
}

export function send(model, request = {}, sessionData = new Map()) {
  const [given, target] = [bodyOf(request), targetOf(model)];
  const { host, keys } = target.provider;
  const stream = given.get('stream') === true;
  const outbound = { id: randomUUID(), stream, body: given, headers: {}, target, key: keys[0], sessionData };
  const prompt = promptOf(chatEndpoint, given);
  const { body } = atOnce(geminiTarget.translation.write(prompt, outbound));
  const { path, headers } = host.request(geminiTarget, outbound, body, {});
  const text = body.bytes().toString();
  return { path, headers, body, text, json: JSON.parse(text), reader: geminiTarget.reader(outbound, prompt) };
}

/** The body after the first workaround that answers this refusal and changes something. */
export function workedRound(body, message, reason = 'bad_request') {
  const answering = geminiTarget.workarounds.filter(({ answers }) => answers({ reason, message }));
  return answering.map(({ apply }) => apply(body)).find(Boolean);
}
