import { keyOf } from '../../../src/core/index.js';
import { startChain } from '../../support/proxy.js';

export const ADMIN_KEY = 'admin-0123456789';
export const CLIENT_KEY = 'client-0123456789';
export const LOCKED = { clients: { app: { key: CLIENT_KEY } }, admin_key: ADMIN_KEY };
export const TRIPS_AT_ONCE = { retry: false, breaker: { failures: 1, cooldown: '30s' } };

export const bearer = (key) => ({ authorization: `Bearer ${key}` });
export const fingerprintOf = (secret) => keyOf(secret).fingerprint;
export const saying = (content) => ({ messages: [{ role: 'user', content }] });

/** `startChain` on a clock that stands still until `pass(ms)`, with `status()` to read /status.json. */
export async function startWatched(scripts, settings = {}) {
  let now = Date.UTC(2030, 0, 1);
  const chain = await startChain(scripts, { ...settings, options: { clock: () => now } });
  return {
    ...chain,
    status: async (headers) => (await fetch(`${chain.proxy.url}/status.json`, { headers })).json(),
    pass(ms) {
      now += ms;
    },
  };
}
