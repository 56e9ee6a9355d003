import { type Body, type HeaderMap, headerOf, isObject } from '../src/core/index.js';

/** The person that a request is made for, by our header or by any dialect's own field. */
export function endUserOf(body: Body, headers: HeaderMap): unknown {
  const named = headerOf(headers, 'x-understudy-user') || body.get('safety_identifier') || body.get('user');
  const metadata = named ? undefined : body.get('metadata');
  return isObject(metadata) ? metadata.user_id : named;
}
