import { isObject, type JsonObject } from '../../../src/core/index.js';

/** Whether a 200, or one of its events, carries an error in any of the shapes that providers use. */
export function reportsError({ error, object, type, base_resp: status }: JsonObject): boolean {
  if (isObject(error) ? error.message || error.code || error.type : error) return true;
  return object === 'error' || type === 'error' || (isObject(status) && Boolean(status.status_code));
}

const EXPLANATION = /^(?:err(?:or)?|(?:err(?:or)?_?|status_?)?(?:message|msg|details?|description))$/i;

/** For a reply that lacks an answer: whether it gives a reason in its place. */
export function explainsItself(reply: unknown): boolean {
  const first = Array.isArray(reply) ? reply[0] : reply;
  return isObject(first) && Object.entries(first).some(([name, value]) => value && EXPLANATION.test(name));
}
