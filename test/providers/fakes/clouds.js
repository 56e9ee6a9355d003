// Claude as Bedrock and Vertex serve it. Each refuses the fields that belong in its path, and wants its own version.
import { EventStreamCodec } from '@smithy/eventstream-codec';
import { anthropic } from './anthropic.js';
import { demand } from './fake.js';

const codec = new EventStreamCodec(
  (bytes) => Buffer.from(bytes).toString(),
  (text) => Buffer.from(text),
);

function frameOf(headers, payload) {
  const typed = Object.entries(headers).map(([name, value]) => [`:${name}`, { type: 'string', value }]);
  return codec.encode({ headers: Object.fromEntries(typed), body: Buffer.from(JSON.stringify(payload)) });
}

export const exceptionFrame = (type, message) =>
  frameOf({ 'message-type': 'exception', 'exception-type': type }, { message });

function asClaude(
  { headers, params: { anthropic_version: given, anthropic_beta, ...params } },
  version,
  fields,
) {
  demand(headers.authorization, 'Missing Authentication Token');
  demand(given === version, 'anthropic_version: Field required');
  demand(!params.model, 'model: Extra inputs are not permitted');
  const own = { 'x-api-key': 'cloud', 'anthropic-version': version };
  return anthropic.answer({
    path: '/v1/messages',
    headers: own,
    params: { ...params, model: 'claude-haiku-4-5', ...fields },
  });
}

export const bedrock = {
  basePath: '',
  answer(request) {
    const [, operation] = /^\/model\/[^/:]+\/(invoke|invoke-with-response-stream)$/.exec(request.path) ?? [];
    demand(operation, 'UnknownOperationException');
    demand(!('stream' in request.params), 'stream: Extra inputs are not permitted');
    return asClaude(request, 'bedrock-2023-05-31', { stream: operation !== 'invoke' });
  },
  error: (_status, message) => ({ message }),
  frame: (event) =>
    frameOf(
      { 'message-type': 'event', 'event-type': 'chunk', 'content-type': 'application/json' },
      { bytes: Buffer.from(JSON.stringify(event)).toString('base64'), p: 'abcdefgh' },
    ),
};

export const vertex = {
  ...anthropic,
  basePath: '',
  answer(request) {
    const method = request.params.stream ? 'streamRawPredict' : 'rawPredict';
    const root = '/v1/projects/demo/locations/us-east5/publishers/anthropic/models/';
    demand(request.path.startsWith(root) && request.path.endsWith(`:${method}`), 'Not found');
    return asClaude(request, 'vertex-2023-10-16');
  },
  error: (code, message) => [
    { error: { code, message, status: code === 400 ? 'INVALID_ARGUMENT' : 'UNAVAILABLE' } },
  ],
};
