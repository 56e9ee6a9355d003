// Just enough of a situation to ask a policy its mind, with no engine.
import { Body, learnedId } from '../../../src/core/index.js';

export const targetWith = (options = {}) => ({ id: 'local/model', ...options });

/** LearnedLimits and notes, which outlive a request. */
export function memory() {
  const facts = new Map();
  const state = {
    fact: (_kind, id) => facts.get(id),
    learned: (target, topic) => facts.get(learnedId(target, topic))?.value,
  };
  const learn = (events = []) => {
    for (const event of events) facts.set(event.id, event);
  };
  return { state, sessionData: new Map(), learn };
}

export function contextOf(request, { route = {}, headers = {}, kept = memory(), ...rest } = {}) {
  const body = Body.of({ model: 'chat', ...request });
  const call = { id: 'request', endpoint: { name: 'chat' }, route, client: { name: 'app' }, body, headers };
  const progress = {
    attempts: [],
    rescues: [],
    children: [],
    leg: 0,
    now: 0,
    requestRandom: 0.5,
    attemptRandom: 0.5,
  };
  return { call, body, state: kept.state, sessionData: kept.sessionData, ...progress, ...rest };
}
