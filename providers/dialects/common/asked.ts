// What OpenAI's and Anthropic's requests share: the key is in a header, and the model and `stream` in the body.
import { type Asked, BadRequest, type Body, keyIn, type RequestHead } from '../../../src/core/index.js';
import { endUserOf } from './end-user.js';

export const keyInHeaders = ({ headers }: RequestHead): string => keyIn(headers);

export function askedIn({ headers }: RequestHead, body: Body, session?: unknown): Asked {
  const stream = body.get('stream') ?? false;
  if (typeof stream !== 'boolean') throw new BadRequest('"stream" must be true or false.');
  return { model: body.get('model'), stream, session, user: endUserOf(body, headers) };
}
