import { writeFileSync } from 'node:fs';
import { Agent } from 'undici';
import { describe, expect, onTestFinished, test } from 'vitest';
import { Webhook } from '../../../src/features/notify/webhook.js';
import { eventually, startServing } from '../../support/process.js';
import { startChain, startProxy } from '../../support/proxy.js';
import { answers, hangs, inOrder, isDown, refuses, rejectsKey } from '../../support/upstream.js';
import { REDIS_SERVER, startMembers, startRedis } from '../fleet/support.js';
import { startPriced } from '../spend/support.js';
import { configOf, HOOK_SECRET, notifierOn, startHook } from './support.js';

const told = (hook, count) => eventually(() => expect(hook.calls).toHaveLength(count));
const BREAKS_AT_ONCE = { breaker: { failures: 1, cooldown: '100ms' } };

test('an outage and its end reach every hook as JSON, with no key and no prompt', async () => {
  const [slack, other] = [await startHook(), await startHook()];
  const { proxy } = await startChain(
    {
      a: inOrder(refuses(503, 'Could not answer "Hello" for sk-a-0123456789'), answers('Hi')),
      b: answers('Hi'),
    },
    { route: BREAKS_AT_ONCE, top: { notify: [slack.url, other.url.replace('//', '//ops:p%40ss@')] } },
  );
  await proxy.chat();
  await told(slack, 1);
  await proxy.chat();
  await proxy.close();
  expect(slack.calls.map(({ body }) => body)).toEqual([
    {
      text: 'Understudy: a is down for one caller (overloaded): a/a-model, on the route chat. Next in line: b/b-model.',
    },
    { text: 'Understudy: a is back in use: a/a-model.' },
  ]);
  expect(slack.calls[0].headers['content-type']).toBe('application/json');
  expect(other.texts()).toEqual(slack.texts());
  expect(other.calls[0].headers.authorization).toBe(`Basic ${btoa('ops:p@ss')}`);
});

test('an outage that a drill made up says so, in the notification and in the log', async () => {
  const hook = await startHook();
  const targets = { a: { chaos: { rate: 1, faults: ['overloaded'] } } };
  const { proxy } = await startChain(
    { a: answers('Hi'), b: answers('Hi') },
    { targets, route: { breaker: { failures: 1 } }, top: { notify: hook.url } },
  );
  await proxy.chat();
  await proxy.close();
  expect(hook.texts()).toEqual([
    expect.stringContaining('A drill is making a/a-model fail on the route chat.'),
  ]);
  expect(proxy.logs).toContainEqual(expect.objectContaining({ msg: 'breaker opened', drill: true }));
});

test('a budget that runs out is told of', async () => {
  const hook = await startHook();
  const web = { budget: { usd: 0.1, per: 'day' } };
  const { proxy, ask } = await startPriced({ a: answers('Hi') }, { web, top: { notify: hook.url } });
  await ask();
  await proxy.close();
  expect(hook.texts()).toEqual([
    expect.stringContaining('web has used up its budget ($0.10 of $0.10 a day)'),
  ]);
});

test('a hook that hangs holds up no request, no other hook and no exit, and is never named', async () => {
  const [stuck, hook] = [await startHook(hangs), await startHook()];
  const { proxy } = await startChain(
    { a: rejectsKey, b: answers('Hi') },
    { top: { notify: [stuck.url, hook.url] } },
  );
  await proxy.chat();
  await Promise.all([told(stuck, 1), told(hook, 1)]);
  expect((await proxy.chat()).text).toBe('Hi');
  await proxy.close();
  expect(proxy.logs.filter(({ msg }) => msg === 'notification lost')).toMatchObject([{ hook: 1 }]);
  expect(JSON.stringify(proxy.logs)).not.toContain(HOOK_SECRET);
});

test('a reload adds, changes and removes hooks', async () => {
  const [first, second] = [await startHook(), await startHook()];
  const scripts = { a: rejectsKey, b: inOrder(answers('Hi'), isDown), c: inOrder(answers('Hi'), isDown) };
  const { proxy, config } = await startChain(scripts, { route: { breaker: { failures: 1 } } });
  await proxy.chat();
  await proxy.reload({ ...config, notify: first.url });
  await told(first, 1);
  await proxy.reload({ ...config, notify: second.url });
  await proxy.chat();
  await told(second, 1);
  await proxy.reload(config);
  await proxy.chat();
  await proxy.close();
  expect(first.texts()).toEqual([expect.stringContaining('Key 1 of 1 for a')]);
  expect(second.texts()).toEqual([expect.stringContaining('b is down')]);
});

test('the command tells of a refused reload before it exits, and quotes nothing of the file', async () => {
  const hook = await startHook();
  const config = { providers: { a: { base_url: hook.url.replace(HOOK_SECRET, '') } }, notify: '${HOOK}' };
  const proxy = await startServing(config, { env: { HOOK: hook.url } });
  writeFileSync(proxy.file, 'providers:\n  a:\n    hunter2: x\n');
  proxy.child.kill('SIGHUP');
  await eventually(() => expect(proxy.output()).toContain('config not reloaded'));
  proxy.child.kill('SIGTERM');
  expect(await proxy.exited).toBe(0);
  expect(hook.texts()).toEqual([expect.stringMatching(/reload was refused on .*line 3/)]);
  expect(hook.texts()[0]).not.toContain('hunter2');
  expect(proxy.output()).not.toContain(HOOK_SECRET);
});

describe('a hook', () => {
  function webhookAt({ url }) {
    const lost = [];
    const agent = new Agent();
    onTestFinished(() => agent.destroy());
    return { webhook: new Webhook(url, agent, (cause) => lost.push(cause)), lost };
  }
  const replies = (status, headers) => (_call, response) => response.writeHead(status, headers).end();

  test('is tried again after a failure that may pass, and its messages keep their order', async () => {
    const hook = await startHook(inOrder(replies(429), replies(200)));
    const { webhook, lost } = webhookAt(hook);
    for (const text of ['one', 'two']) webhook.send(text);
    await webhook.idle;
    expect([hook.texts(), lost]).toEqual([['one', 'one', 'two'], []]);
  });

  test('is not tried again after a refusal, nor followed elsewhere', async () => {
    const hook = await startHook(inOrder(replies(404), replies(307, { location: '/elsewhere' })));
    const { webhook, lost } = webhookAt(hook);
    for (const text of ['one', 'two']) webhook.send(text);
    await webhook.idle;
    expect([hook.calls.length, lost]).toEqual([2, ['status 404', 'status 307']]);
  });

  test('has 100 messages waiting at most', async () => {
    const { webhook, lost } = webhookAt(await startHook(hangs));
    for (let n = 0; n < 101; n++) webhook.send('text');
    expect(lost).toEqual(['100 messages are waiting']);
    webhook.stop();
    await webhook.idle;
  });

  test('may have commas in its URL, and a bad one is not quoted', () => {
    const [one, two] = ['https://one.example/?to=a,b', 'https://two.example/x'];
    for (const notify of [[one, two], `${one}, ${two}`, `${one}\r\n${two}`])
      expect(configOf({}, { notify }).notify).toEqual([one, two]);
    expect(() => configOf({}, { notify: 'hooks.example/hunter2' })).toThrow(
      /^(?!.*hunter2).*not an http or https URL/,
    );
  });
});

describe.skipIf(!REDIS_SERVER)('replicas', () => {
  test('send one message between them, and one that starts during the outage sends none', async () => {
    const [redis, hook] = [await startRedis(), await startHook()];
    const { proxy, config } = await startChain(
      { a: rejectsKey, b: isDown, c: answers('Hi') },
      { route: { breaker: { failures: 1 } }, top: { notify: hook.url, redis: redis.url } },
    );
    const second = await startProxy(config);
    await Promise.all([proxy.chat(), second.chat()]);
    await told(hook, 2);
    const late = await startProxy(config);
    expect(await late.metric('redis_up')).toBe(1);
    await Promise.all([proxy, second, late].map((replica) => replica.close()));
    expect(hook.texts().sort()).toEqual([
      expect.stringContaining('Key 1 of 1 for a'),
      expect.stringContaining('b is down'),
    ]);
  });

  test('keep a claim alive by asking, and each send for themselves once Redis is away', async () => {
    const redis = await startRedis();
    const members = await startMembers(redis.url, [{}, {}]);
    const claims = (lifeMs) => Promise.all(members.map(({ coordinator }) => coordinator.claim('x', lifeMs)));
    expect((await claims(10_000)).sort()).toEqual([false, true]);
    expect(await claims(90_000)).toEqual([false, false]);
    await eventually(async () =>
      expect(await redis.admin.pttl('understudy:v1:claim:x')).toBeGreaterThan(10_000),
    );

    await redis.kill();
    const { down, pass } = notifierOn(undefined, { coordinator: members[0].coordinator });
    down();
    expect(await pass(60_000)).toHaveLength(1);
  });
});

test.each([
  ['', 'content'],
  ['/slack', 'text'],
])('a Discord webhook that ends in "%s" gets a short message in its %s', async (ending, field) => {
  const hook = await startHook();
  const agent = new Agent();
  onTestFinished(() => agent.destroy());
  const webhook = new Webhook(new URL(`/api/webhooks/123/token${ending}`, hook.url).href, agent, () => {});
  webhook.send('word '.repeat(1000));
  await webhook.idle;
  expect(Object.keys(hook.calls[0].body)).toEqual([field]);
  expect(hook.calls[0].body[field]).toHaveLength(2000);
});
