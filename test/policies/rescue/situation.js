// Just enough of a situation to ask a policy its mind, with no engine.
import { Body, lessonId } from '../../../src/core/index.js';

export const targetWith = (options = {}) => ({ id: 'local/model', ...options });

/** Lessons and notes, which outlive a request. */
export function memory() {
  const facts = new Map();
  const state = {
    fact: (_kind, id) => facts.get(id),
    lesson: (target, topic) => facts.get(lessonId(target, topic))?.value,
  };
  const learn = (events = []) => {
    for (const event of events) facts.set(event.id, event);
  };
  return { state, notes: new Map(), learn };
}

export function situationOf(request, { route = {}, headers = {}, kept = memory(), ...rest } = {}) {
  const body = Body.of({ model: 'chat', ...request });
  const call = { id: 'request', endpoint: { name: 'chat' }, route, client: { name: 'app' }, body, headers };
  const progress = { attempts: [], rescues: [], children: [], leg: 0, now: 0, dice: 0.5, roll: 0.5 };
  return { call, body, state: kept.state, notes: kept.notes, ...progress, ...rest };
}
