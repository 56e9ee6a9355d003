import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { eventually } from '../../support/process.js';
import { startProxy } from '../../support/proxy.js';
import { answers, hangs, isDown, refuses, rejectsKey } from '../../support/upstream.js';
import { REDIS_SERVER, startRedis } from '../fleet/support.js';
import { startHook } from '../notify/support.js';
import { PRICE, scratchLedger, select } from '../spend/support.js';
import { CLAUDE, GPT, startReadme } from '../status/readme.js';
import { bearer, startWatched, statusAt } from '../status/support.js';

const fine = answers('Fine.');
const HOUR = 3_600_000;
const PROBED = { probe_idle: '1h', retry: false };
/** Long enough for the prober to look twice. */
const aWhile = () => sleep(1200);
const statesOf = ({ routes }) => routes[0].targets.map(({ state }) => state);

test('is off unless set', async () => {
  const { a, pass, status } = await startWatched({ a: fine });
  pass(48 * HOUR);
  await aWhile();
  expect([a.calls.length, statesOf(await status())]).toEqual([0, ['untested']]);
});

test('sends the smallest request to an idle target, once a period, and its cost is in the ledger', async () => {
  const ledger = scratchLedger();
  const targets = { b: { price: PRICE, system_prompt: 'A long prompt.', params: { max_tokens: 4000 } } };
  const { proxy, a, b, pass, status } = await startWatched(
    { a: fine, b: answers('H', { finish: 'length' }) },
    { route: { ...PROBED, continuation: 2 }, targets, top: { ledger } },
  );
  pass(HOUR - 1);
  await proxy.chat();
  await aWhile();
  expect(b.calls).toHaveLength(0);
  pass(1);
  await eventually(async () => expect(statesOf(await status())).toEqual(['ready', 'ready']));
  await aWhile();
  expect([a.calls.length, ...b.calls.map(({ body }) => body)]).toEqual([
    1,
    { model: 'b-model', messages: [{ role: 'user', content: 'Hi' }], max_tokens: 1 },
  ]);
  expect(await status()).toMatchObject({
    cost: { usd: expect.closeTo(0.1) },
    last_minute: { success: 1 },
    routes: [{ serving: ['a/a-model'] }],
  });
  await proxy.close();
  expect(select(ledger, "SELECT client, cost_usd FROM attempts WHERE provider = 'b'")).toMatchObject([
    { client: '(probe)', cost_usd: expect.closeTo(0.1) },
  ]);
});

test('finds a dead spare key, cools it down, tells of it, and still shows it after the cooldown', async () => {
  const hook = await startHook();
  const keys = ['sk-good-0123456789', 'sk-dead-0123456789'];
  const { proxy, a, pass, status } = await startWatched(
    { a: (call, response) => (call.key === keys[1] ? rejectsKey : fine)(call, response) },
    { route: PROBED, providers: { a: { keys, key_order: 'in_order' } }, top: { notify: hook.url } },
  );
  pass(HOUR - 1);
  await proxy.chat();
  pass(1);
  await eventually(() =>
    expect(hook.texts()).toEqual([expect.stringMatching(/Key 2 of 2 for a .* refused/)]),
  );
  expect(await proxy.metric('keys_resting', { model: 'a-model', reason: 'auth' })).toBe(1);
  pass(HOUR / 2);
  expect(await status()).toMatchObject({
    problems: [{ title: expect.stringMatching(/^Key 2 of 2 .* is refused/) }],
    providers: [{ keys: [{ state: 'ready' }, { state: 'failing' }] }],
    routes: [{ targets: [{ state: 'ready' }] }],
  });
  expect(a.calls.map(({ key }) => key)).toEqual(keys);
});

test.each([
  ['model_not_found', refuses(404, 'No such model.', { code: 'model_not_found' })],
  ['overloaded', isDown],
])(
  'a fallback that fails with %s is told of, and is failing until a probe succeeds',
  async (reason, fault) => {
    const hook = await startHook();
    let script = fault;
    const { proxy, pass, status } = await startWatched(
      { a: fine, b: (call, response) => script(call, response) },
      { route: PROBED, top: { notify: hook.url } },
    );
    pass(HOUR);
    await eventually(() =>
      expect(hook.texts()).toEqual([expect.stringContaining(`b/b-model failed its idle probe (${reason})`)]),
    );
    pass(HOUR / 2);
    expect(await status()).toMatchObject({
      status: 'degraded',
      problems: [{ title: 'b/b-model failed its idle probe on route chat', cause: { reason } }],
    });
    expect(await proxy.metric('idle_probe_failed', { route: 'chat', provider: 'b' })).toBe(1);
    script = fine;
    pass(HOUR / 2);
    await eventually(async () => expect(statesOf(await status())).toEqual(['ready', 'ready']));
  },
);

test('a model that refuses only the tiny token limit has passed', async () => {
  const tooFew = refuses(400, 'max_tokens must be at least 16.');
  const { pass, status } = await startWatched({ a: tooFew }, { route: PROBED });
  pass(HOUR);
  await eventually(async () => expect(statesOf(await status())).toEqual(['ready']));
});

test("leaves alone a caller's own account, a paused target and a drill", async () => {
  const { proxy, a, b, c, d, pass } = await startWatched(
    { a: fine, b: fine, c: fine, d: fine },
    {
      route: PROBED,
      providers: { a: { auth: 'caller', keys: undefined } },
      targets: { c: { chaos: { rate: 0.5 } } },
    },
  );
  await proxy.chat({}, { headers: bearer('my-own-login') });
  await proxy.post('/status/pause?provider=b');
  pass(2 * HOUR);
  await eventually(() => expect(d.calls).toHaveLength(1));
  await aWhile();
  expect([a, b, c].map(({ calls }) => calls.length)).toEqual([1, 0, 0]);
});

test('probes a pattern with the model that last answered through it, and a shared model once', async () => {
  const { ask, pass, upstreams, status } = await startReadme(({ defaults }) =>
    Object.assign(defaults, PROBED),
  );
  await ask({ model: 'gpt-5.4-mini' });
  await ask();
  pass(HOUR);
  await eventually(async () => expect(statesOf(await status())).toEqual(['ready', 'ready']));
  await aWhile();
  const probed = (name, from) => upstreams[name].calls.slice(from).map(({ body }) => `${name}/${body.model}`);
  expect([...probed('openai', 2), ...probed('anthropic', 0)]).toEqual([GPT, CLAUDE]);
});

test('a probe that hangs holds up neither another provider nor the exit', async () => {
  const { proxy, a, b, pass } = await startWatched({ a: hangs, b: fine }, { route: PROBED });
  pass(HOUR);
  await eventually(() => expect([a.calls.length, b.calls.length]).toEqual([1, 1]));
  await proxy.close();
  await a.calls[0].closed;
});

describe.skipIf(!REDIS_SERVER)('replicas', () => {
  test('send one probe between them, none to a target that one of them is using, and all know the result', async () => {
    const redis = await startRedis();
    const { proxy, config, clock, a, b, pass } = await startWatched(
      { a: fine, b: fine },
      { route: PROBED, top: { redis: redis.url } },
    );
    const others = [await startProxy(config, { clock }), await startProxy(config, { clock })];
    const everywhere = (states) =>
      eventually(async () => {
        for (const replica of [proxy, ...others]) expect(statesOf(await statusAt(replica))).toEqual(states);
      });
    pass(HOUR / 2);
    await proxy.chat();
    await everywhere(['ready', 'untested']);
    pass(0.6 * HOUR);
    await everywhere(['ready', 'ready']);
    await aWhile();
    expect([a.calls.length, b.calls.length]).toEqual([1, 1]);
  });
});
