import { expect, test } from 'vitest';
import { ok, sequence, simulate, status } from '../../support/simulation.js';

/** When the simulation starts. */
const NOW = 1_000_000;

const meter = (unit, limit, remaining, reset) => ({
  [`x-ratelimit-limit-${unit}`]: limit,
  [`x-ratelimit-remaining-${unit}`]: remaining,
  [`x-ratelimit-reset-${unit}`]: reset,
});
const reporting = (headers) => (call) => ({ ...ok(call), headers });

/** How long the request after such a reply waits for the only key. */
async function waitAfter(headers, fields) {
  const sim = await simulate({ a: reporting(headers) }, { route: { retry: { patience: '30s' } } });
  await sim.request(fields);
  expect((await sim.request()).outcome).toBe('success');
  return sim.calls[1].at;
}

test.each([
  ['a duration', meter('requests', '62', '0', '1m2s'), 1000],
  ['bare seconds', meter('requests', '2', '0', '8'), 4000],
  [
    'a date',
    {
      'anthropic-ratelimit-requests-limit': '50',
      'anthropic-ratelimit-requests-remaining': '0',
      'anthropic-ratelimit-requests-reset': new Date(NOW + 30_000).toISOString(),
    },
    600,
  ],
  ['one with no limit', { 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': '40' }, 4000],
  ['the later of two', { ...meter('requests', '1', '0', '2s'), ...meter('tokens', '1', '0', '5s') }, 5000],
  [
    'only what is used up',
    { ...meter('requests', '1', '1', '9s'), ...meter('tokens', '1', '0', '5s') },
    5000,
  ],
  ['half of patience at most', meter('requests', '9', '0', '20h'), 15_000],
])('waits for room and not for a full bucket, given %s', async (_name, headers, ms) => {
  expect(await waitAfter(headers)).toBe(ms);
});

test('room in a bucket of tokens is that for another request of the same size', async () => {
  const messages = [{ role: 'user', content: 'word'.repeat(1000) }];
  expect(await waitAfter(meter('tokens', '60000', '0', '60s'), { messages })).toBeCloseTo(1000, -2);
});

test.each([
  ['room left', meter('requests', '60', '1', '1s')],
  ['a limit of 0', meter('requests', '0', '0', '1s')],
  ['a limit of -1', meter('tokens', '-1', '0', '1s')],
  ['a count of -1', meter('tokens', '9', '-1', '1s')],
  ['a reset of 0', meter('tokens', '9', '0', '0')],
  ['no reset', meter('req-minute', '9', '0', undefined)],
  ['no headers', {}],
])('leaves a key alone with %s', async (_name, headers) => {
  expect(await waitAfter(headers)).toBe(0);
});

const spent = reporting(meter('requests', '10', '0', '10s'));

test('a fallback serves until there is room', async () => {
  const sim = await simulate({ a: spent, b: ok });
  for (const ms of [999, 1, 0]) await sim.request().then(() => sim.pass(ms));
  expect(sim.trace()).toBe('a1@0 b1@999 a1@1000');
});

test('a cooldown that was lifted does not overrule the next', async () => {
  const sim = await simulate({ a: sequence(status(403), ok, spent) });
  for (const ms of [5000, 0, 0, 0]) await sim.request().then(() => sim.pass(ms));
  expect(sim.trace()).toBe('a1@0 a1@5000 a1@5000 a1@6000');
});
