import { cooldownId, type Policy, type Provider } from '../../src/core/index.js';
import { type Exhausted, exhausted } from '../../src/core/waits.js';

const MAX_COOLDOWN_MS = 3_600_000;
/** Groq's buckets refill steadily, so a tenth of the time to a full one frees a tenth of its tokens. */
const TOKEN_REFILL_SHARE = 0.1;

/** Rests a key whose successful reply reports nothing left, before the provider has to refuse it. */
export const heedRateLimits: Policy = {
  committed({ now, state }, { headers, key, target }) {
    if (!headers) return undefined;
    let waitMs = 0;
    for (const meter of exhausted(headers, now)) waitMs = Math.max(waitMs, untilRoom(meter, target.provider));
    if (waitMs === 0) return undefined;

    const id = cooldownId(target.provider, key, target.model);
    const until = now + Math.min(Math.ceil(waitMs), MAX_COOLDOWN_MS);
    const epoch = state.fact('cooldown', id)?.epoch ?? 0;
    return { kind: 'cooldown', id, at: now, until, epoch, reason: 'rate_limit', strikes: 0 };
  },
};

function untilRoom({ header, limit, resetMs = 0 }: Exhausted, provider: Provider): number {
  if (provider.type !== 'groq') return resetMs;
  // Groq's reset is the time to a full bucket: a day, for requests.
  return header.endsWith('requests') ? resetMs / (limit ?? 1) : resetMs * TOKEN_REFILL_SHARE;
}
