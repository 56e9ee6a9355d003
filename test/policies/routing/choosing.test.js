import { expect, test } from 'vitest';
import { seededRandom } from '../../support/random.js';
import { after, ok, silent, simulate, status } from '../../support/simulation.js';
import { chunk } from '../../support/upstream.js';

const tools = [{ type: 'function', function: { name: 'look' } }];
const image = [
  { role: 'user', content: [{ type: 'image_url', image_url: { url: 'https://example.com/a.png' } }] },
];
const stream = { stream: true };

test.each([
  ['tools', { tools }],
  ['vision', { messages: image }],
  ['json_schema', { response_format: { type: 'json_schema', json_schema: { name: 's', schema: {} } } }],
])('a target without %s is skipped, and if all are the 400 says so', async (capability, request) => {
  const unable = { capabilities: { [capability]: false } };
  const some = await simulate({ a: ok, b: ok }, { targets: { a: unable } });
  await some.request(request);
  await some.request();
  expect(some.trace()).toBe('b1@0 a1@0');
  const none = await simulate({ a: ok }, { targets: { a: unable } });
  expect((await none.request(request)).refusal).toMatchObject({
    status: 400,
    message: expect.stringContaining(capability),
  });
});

test('a prompt that is clearly over a stated window is not sent there', async () => {
  const sim = await simulate(
    { a: ok, b: ok },
    { targets: { a: { context_window: 1000 }, b: { context_window: 5000 } } },
  );
  const words = (count) => ({ messages: [{ role: 'user', content: 'word '.repeat(count) }] });
  await sim.request(words(500));
  await sim.request(words(3000));
  expect((await sim.request(words(20_000))).refusal).toMatchObject({
    status: 400,
    code: 'context_length_exceeded',
  });
  expect(sim.trace()).toBe('a1@0 b1@0');
});

const group = { targets: [{ group: [{ provider: 'a', model: 'm', weight: 3 }, 'b/m'] }, 'c/m'] };

test('a group shares traffic by weight, and a session stays with one member', async () => {
  const sim = await simulate({ a: ok, b: ok, c: ok }, { route: group, random: seededRandom(1) });
  await sim.together(1000);
  expect(sim.callsOn('a')).toBeGreaterThan(700);
  expect(sim.callsOn('b')).toBeGreaterThan(200);
  const reports = await sim.together(20, { prompt_cache_key: 'one' });
  expect(new Set(reports.map(({ serving }) => serving.target.id)).size).toBe(1);
});

test('a failure tries the rest of the group before the next place', async () => {
  const sim = await simulate(
    { a: status(404), b: status(404), c: ok },
    { route: group, random: seededRandom(2) },
  );
  const orders = (await sim.together(40)).map(({ attempts }) =>
    attempts.map(({ target }) => target.provider.name).join(''),
  );
  expect(new Set(orders)).toEqual(new Set(['abc', 'bac']));
});

test('a hedge starts after its delay, the first token wins, and the loser is cancelled', async () => {
  const route = { hedge: '300ms' };
  const slow = await simulate({ a: silent, b: after(100, ok) }, { route });
  const { attempts, rescues } = await slow.request(stream);
  expect([slow.trace(), slow.calls[0].aborted, rescues]).toEqual(['a1@0 b1@300', true, ['hedge']]);
  expect(attempts.map(({ result }) => result)).toEqual(['cancelled', 'ok']);

  const late = await simulate({ a: after(350, ok), b: silent }, { route });
  expect((await late.request(stream)).attempts.map(({ result }) => result)).toEqual(['ok', 'cancelled']);
});

test('a rival that fails leaves the first attempt running, and JSON is never hedged', async () => {
  const sim = await simulate({ a: after(900, ok), b: status(500) }, { route: { hedge: '300ms' } });
  expect((await sim.request(stream)).attempts.map(({ result }) => result)).toEqual(['ok', 'server_error']);
  expect((await sim.request()).attempts).toHaveLength(1);
});

test("a caller's mistake is relayed once, even if a rival was running and failed later", async () => {
  const sim = await simulate(
    {
      a: after(400, status(400, "Invalid value for 'temperature': expected a number.")),
      b: after(500, status(503)),
    },
    { route: { hedge: '300ms' } },
  );
  expect([(await sim.request(stream)).refusal.status, sim.trace()]).toEqual([400, 'a1@0 b1@300']);
});

test('a drill injects its share of failures, marked, and they take the real path', async () => {
  const targets = { a: { chaos: { rate: 0.3, faults: ['timeout', 'model_not_found'] } } };
  const sim = await simulate(
    { a: ok, b: ok },
    { targets, route: { breaker: false }, random: seededRandom(3) },
  );
  const failures = (await sim.together(500)).flatMap(({ attempts }) =>
    attempts.flatMap(({ failure }) => failure ?? []),
  );
  expect(failures.length).toBe(sim.callsOn('b'));
  expect(Math.abs(failures.length - 150)).toBeLessThan(35);
  expect(new Set(failures.map(({ reason, injected }) => `${reason} ${injected}`))).toEqual(
    new Set(['timeout true', 'model_not_found true']),
  );
});

test('a drill cuts a stream after its first token', async () => {
  const a = (call) => ({ chunks: [chunk(call, { content: 'Hi' }) + chunk(call, {}, 'stop')] });
  const sim = await simulate({ a }, { targets: { a: { chaos: { rate: 1, faults: ['cut'] } } } });
  const { sent, outcome, attempts } = await sim.request(stream);
  expect([sent.includes('Hi'), outcome, attempts[0].failure.injected]).toEqual([true, 'failed', true]);
});
