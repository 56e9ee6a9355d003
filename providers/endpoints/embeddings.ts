import { BadRequest, detected, isObject, type WireEndpoint } from '../../src/core/index.js';
import { explainsItself, reportsError } from './reported-error.js';

const NO_VECTORS = detected('empty_reply', 'The reply holds no embeddings.');

export const embeddings: WireEndpoint = {
  name: 'embeddings',

  check(body) {
    if (!body.has('input')) throw new BadRequest('"input" is required.');
  },

  judgeWhole(reply, request) {
    if (isObject(reply) && reportsError(reply)) return 'error';
    const data = isObject(reply) ? reply.data : undefined;
    if (!Array.isArray(data) || data.length === 0) return explainsItself(reply) ? 'error' : NO_VECTORS;
    const input = request.get('input');
    const wanted = Array.isArray(input) && typeof input[0] !== 'number' ? input.length : 1;
    if (data.length >= wanted) return { kind: 'whole', outputTokens: 0 };
    return detected('server_error', `The reply holds ${data.length} embeddings for ${wanted} inputs.`);
  },
};
