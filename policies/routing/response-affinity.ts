import type { Policy, PolicyContext } from '../../src/core/index.js';

/** A stored response exists only in the account that made it, so its follow-ups go there. */
export const responseAffinity: Policy = {
  committed({ sessionData }, { replyId, target, key }) {
    if (replyId) sessionData.set(`response ${replyId}`, `${target.provider.name} ${key.fingerprint}`);
    return undefined;
  },

  pickKey(context, { provider }) {
    const maker = makerOf(context);
    if (maker?.provider !== provider.name) return undefined;
    return provider.keys.find(({ fingerprint }) => fingerprint === maker.fingerprint);
  },

  hold(context, { provider }) {
    const maker = makerOf(context);
    if (!maker || maker.provider === provider.name) return undefined;
    return {
      kind: 'out',
      reason: 'unsupported',
      lacks: `a previous_response_id that ${maker.provider} made`,
    };
  },
};

function makerOf({ body, sessionData }: PolicyContext) {
  const id = body.get('previous_response_id');
  const [provider, fingerprint] =
    (typeof id === 'string' && sessionData.get(`response ${id}`)?.split(' ')) || [];
  return provider === undefined ? undefined : { provider, fingerprint };
}
