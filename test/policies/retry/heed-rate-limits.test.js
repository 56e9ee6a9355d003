import { expect, it } from 'vitest';
import { heedRateLimits } from '../../../policies/retry/heed-rate-limits.js';
import { cooldownId, keyOf } from '../../../src/core/index.js';

const NOW = Date.parse('2026-03-02T20:00:00Z');
const key = keyOf('secret');

function cooldownAfter(headers, { type = 'openai', known } = {}) {
  const target = { provider: { name: 'p', type }, model: 'm' };
  return heedRateLimits.committed({ now: NOW, state: { fact: () => known } }, { target, key, headers });
}

const meter = (unit, limit, remaining, reset) => ({
  [`x-ratelimit-limit-${unit}`]: limit,
  [`x-ratelimit-remaining-${unit}`]: remaining,
  [`x-ratelimit-reset-${unit}`]: reset,
});

it('rests a key with nothing left, for this model, until the reset', () => {
  expect(cooldownAfter(meter('requests', '60', '0', '1m2s'))).toEqual({
    kind: 'cooldown',
    id: cooldownId({ name: 'p' }, key, 'm'),
    at: NOW,
    until: NOW + 62_000,
    epoch: 0,
    reason: 'rate_limit',
    strikes: 0,
  });
});

it.each([
  ['bare seconds', meter('tokens', '1000', '0', '8'), 8000],
  [
    'a date',
    {
      'anthropic-ratelimit-input-tokens-remaining': '0',
      'anthropic-ratelimit-input-tokens-reset': '2026-03-02T20:00:30Z',
    },
    30_000,
  ],
  ['epoch milliseconds', { 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': String(NOW + 4000) }, 4000],
  ['the later of two', { ...meter('requests', '9', '0', '2s'), ...meter('tokens', '9', '0', '5s') }, 5000],
  [
    'only what is used up',
    { ...meter('requests', '9', '1', '9s'), ...meter('tokens', '9', '0', '5s') },
    5000,
  ],
  ['an hour at most', meter('requests', '9', '0', '20h'), 3_600_000],
])('reads the reset as %s', (_, headers, ms) => {
  expect(cooldownAfter(headers).until - NOW).toBe(ms);
});

it.each([
  ['room left', meter('requests', '60', '1', '1s')],
  ['a limit of 0', meter('requests', '0', '0', '1s')],
  ['a limit of -1', meter('tokens', '-1', '0', '1s')],
  ['a count of -1', meter('tokens', '9', '-1', '1s')],
  ['a reset of 0', meter('tokens', '9', '0', '0')],
  ['no reset', meter('req-minute', '9', '0', undefined)],
  ['no headers', undefined],
])('leaves a key alone with %s', (_, headers) => {
  expect(cooldownAfter(headers)).toBeUndefined();
});

it("waits for Groq's bucket to have room, not to be full", () => {
  expect(cooldownAfter(meter('requests', '1000', '0', '24h'), { type: 'groq' }).until - NOW).toBe(86_400);
  expect(cooldownAfter(meter('tokens', '6000', '0', '60s'), { type: 'groq' }).until - NOW).toBe(6000);
});

it('takes the epoch of the rest before it, so that it is not overruled', () => {
  expect(cooldownAfter(meter('requests', '9', '0', '1s'), { known: { epoch: 3 } }).epoch).toBe(3);
});
