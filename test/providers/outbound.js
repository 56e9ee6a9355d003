import { WIRES } from '../../providers/index.js';
import { PRESETS } from '../../providers/presets.js';
import { Body, keyOf, targetOf } from '../../src/core/index.js';

/** A target such as `mistral/small`, on its preset with any of the provider's settings replaced. */
export function target(id, settings = {}) {
  const [type, ...model] = id.split('/');
  const { wire, quirks, endpoints } = PRESETS[type];
  const provider = {
    name: type,
    type,
    wire: WIRES[wire],
    quirks,
    endpoints,
    basePath: '/v1',
    query: '',
    ...settings,
  };
  return targetOf('chat', provider, model.join('/'), { priority: 0, weight: 1 });
}

const targetFrom = (to) => (typeof to === 'string' ? target(to) : to);

function bodyFrom(request) {
  if (request instanceof Body) return request;
  if (typeof request === 'string') return Body.parse(Buffer.from(request));
  return Body.of({ model: 'chat', messages: [user('Hi')], ...request });
}

/** What a wire makes of a request, given as fields, JSON text or a Body. */
export function send(to, request = {}, { key = 'secret', ...rest } = {}) {
  const outbound = {
    endpoint: 'chat',
    sessionData: new Map(),
    now: 1_700_000_000_000,
    key: keyOf(key),
    ...rest,
  };
  const body = bodyFrom(request);
  const chosen = targetFrom(to);
  const sent = chosen.provider.wire.request({
    ...outbound,
    body,
    target: chosen,
    stream: body.get('stream') === true,
  });
  return { ...sent, text: sent.body.toString(), json: JSON.parse(sent.body) };
}

export function lacks(to, request, endpoint = 'chat') {
  const chosen = targetFrom(to);
  return chosen.provider.wire.lacks(endpoint, bodyFrom(request), chosen);
}

export function remedy(to, request, message, failure = {}) {
  const chosen = targetFrom(to);
  return chosen.provider.wire.remedy(
    { reason: 'bad_request', message, ...failure },
    bodyFrom(request),
    chosen,
  );
}

export const user = (content) => ({ role: 'user', content });
export const call = (id, args = '{}', name = 'weather') => ({
  id,
  type: 'function',
  function: { name, arguments: args },
});
export const calling = (...calls) => ({ role: 'assistant', content: null, tool_calls: calls });
export const result = (id, content = 'Sunny') => ({ role: 'tool', tool_call_id: id, content });
export const toolTurn = (id) => [user('Hi'), calling(call(id)), result(id)];

export const WEATHER = {
  type: 'function',
  function: { name: 'weather', parameters: { type: 'object', properties: { city: { type: 'string' } } } },
};
