import type { Policy } from '../src/core/index.js';

/** A key from a file or a command that is refused has probably expired: fetch it again, once. */
export const refreshKeys: Policy = {
  onFailure({ refreshed }, { target: { provider }, key }, { reason }) {
    if (reason !== 'auth' || !provider.keySource || refreshed.includes(provider)) return undefined;
    return { kind: 'refresh-keys', provider, refused: key };
  },
};
