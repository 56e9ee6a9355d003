import { classify } from '../../../policies/classify/index.js';
import { Body } from '../../../src/core/index.js';

/** Noon in California. */
export const NOW = Date.parse('2026-03-02T20:00:00Z');

export const error = (message, rest = {}) => ({ error: { message, ...rest } });

/** Classifies a reply whose body is text, or a value to send as JSON. `request` adds to a plain chat. */
export function judge(status, body, { headers = {}, request = {}, isReleased = false } = {}) {
  const text = typeof body === 'string' ? body : JSON.stringify(body);
  const sent = Body.of({ model: 'm', messages: [{ role: 'user', content: 'hi' }], ...request });
  if (isReleased) sent.release();
  return classify({ kind: 'reply', status, headers, body: text }, sent, NOW);
}
