import type { Recovery } from '../../src/core/index.js';

/** A key from a file or a command that is refused has probably expired: fetch it again, once. */
export const refreshKeys: Recovery = {
  onFailure({ refreshed }, { target: { provider }, key }, { reason, injected }) {
    if (reason !== 'auth' || injected || !provider.keySource || refreshed.includes(provider))
      return undefined;
    return { kind: 'refresh-keys', provider, refused: key };
  },

  // A request that arrives while the key is being replaced waits for that, rather than be turned away.
  onNoTarget({ targets, refreshed }, evaluate) {
    for (const target of targets) {
      const { provider } = target;
      if (!provider.keySource || refreshed.includes(provider)) continue;
      const { key, holds } = evaluate(target);
      if (holds.some(({ reason }) => reason === 'auth'))
        return { kind: 'refresh-keys', provider, refused: key };
    }
    return undefined;
  },
};
