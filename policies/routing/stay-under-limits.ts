import { type Selector, tokensWanted } from '../../src/core/index.js';

/** Holds a call back from a provider that is at its `max_concurrent`, `rpm` or `tpm`. */
export const stayUnderLimits: Selector = {
  hold({ state, now, call, body, admittedTo }, { provider }) {
    if (!provider.limits) return undefined;
    const wouldJumpTheQueue = admittedTo !== provider && state.queued(provider) > 0;
    if (!wouldJumpTheQueue && state.hasRoom(provider, tokensWanted(call.endpoint, body), now))
      return undefined;
    return { kind: 'queue', reason: 'limit' };
  },
};
