import type { Policy, PolicyContext } from '../../src/core/index.js';

/** A stored response exists only in the account that made it, so its follow-ups go there. */
export const responseAffinity: Policy = {
  ended: ({ sessionData }, { references, target, key }) =>
    references.map((name) => sessionData.entry(name, `${target.provider.name} ${key.fingerprint}`)),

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
      lacks: `${maker.needs} that ${maker.provider} made`,
    };
  },
};

function makerOf({ call, body, sessionData }: PolicyContext) {
  const needed = call.endpoint.dialect?.references?.(body).find(({ needs }) => needs);
  const [provider, fingerprint] = (needed && sessionData.get(needed.name)?.split(' ')) || [];
  return provider === undefined ? undefined : { provider, fingerprint, needs: needed?.needs };
}
