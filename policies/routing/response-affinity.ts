import type { Policy, Situation } from '../../src/core/index.js';

/** A stored response exists only in the account that made it, so its follow-ups go there. */
export const stayWithResponse: Policy = {
  committed({ notes }, { replyId, target, key }) {
    if (replyId) notes.set(`response ${replyId}`, `${target.provider.name} ${key.fingerprint}`);
    return undefined;
  },

  pickKey(situation, { provider }) {
    const maker = makerOf(situation);
    if (maker?.provider !== provider.name) return undefined;
    return provider.keys.find(({ fingerprint }) => fingerprint === maker.fingerprint);
  },

  hold(situation, { provider }) {
    const maker = makerOf(situation);
    if (!maker || maker.provider === provider.name) return undefined;
    return {
      kind: 'out',
      reason: 'unsupported',
      lacks: `a previous_response_id that ${maker.provider} made`,
    };
  },
};

function makerOf({ body, notes }: Situation) {
  const id = body.get('previous_response_id');
  const [provider, fingerprint] = (typeof id === 'string' && notes.get(`response ${id}`)?.split(' ')) || [];
  return provider === undefined ? undefined : { provider, fingerprint };
}
