import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it } from 'vitest';
import { eventually } from '../../support/process.js';
import { HELLO } from '../../support/proxy.js';
import {
  answers,
  beginStream,
  chunk,
  DONE,
  hangs,
  isDown,
  startUpstream,
  throttles,
} from '../../support/upstream.js';
import { expectRedisUp, keepCalling, NGINX, startReplicas } from './replicas.js';
import { REDIS_SERVER, startRedis, sum, times } from './support.js';

const KEY = 'client-key-0123456789';
const AS_CLIENT = { headers: { authorization: `Bearer ${KEY}` } };

const providerAt = ({ url }, settings) => ({ base_url: url, keys: ['sk-only-0123456789'], ...settings });
const served = (replies) => replies.filter(({ status }) => status === 200).length;
const slowly = (script, ms) => (call, response) => sleep(ms).then(() => script(call, response));
const expectEverywhere = (replicas, gauge, labels) =>
  eventually(async () => {
    for (const replica of replicas) expect(await replica.metric(gauge, labels)).toBeGreaterThan(0);
  });
const burst = (proxy, count, body) => Promise.all(times(count, () => proxy.chat(body, AS_CLIENT)));

describe.skipIf(!REDIS_SERVER || !NGINX)('three replicas behind nginx', { timeout: 90_000 }, () => {
  it('leaves alone a key that one replica saw throttled, and shares cached answers', async () => {
    const keys = ['sk-throttled-0123456789', 'sk-spare-0123456789'];
    const a = await startUpstream((call, response) =>
      (call.key === keys[0] ? throttles(600) : answers('Hi'))(call, response),
    );
    const { redis, replicas, front, start } = await startReplicas({
      providers: { a: providerAt(a, { keys, key_order: 'in_order' }) },
      routes: { chat: ['a/m'], cached: { targets: ['a/m'], cache: { ttl: '5m' } } },
    });
    expect((await replicas[0].chat()).headers['x-understudy-failures']).toBe('rate_limit');
    await expectEverywhere(replicas, 'keys_resting', { reason: 'rate_limit' });
    replicas[2].child.kill();
    await replicas[2].exited;
    await start(2);
    for (const proxy of [...replicas, front]) expect(served(await burst(proxy, 6))).toBe(6);
    expect(a.calls.filter(({ key }) => key === keys[0])).toHaveLength(1);
    const stored = JSON.stringify(await redis.admin.hgetall('understudy:v1:facts'));
    expect(stored).toContain('rate_limit');
    expect(stored).not.toContain('sk-');

    // A read that takes 50 ms is a miss by design, so a busy machine may need another go.
    await eventually(async () => {
      const body = { model: 'cached', messages: [{ role: 'user', content: `Question ${a.calls.length}` }] };
      const first = await replicas[0].chat(body);
      await eventually(async () => expect(await redis.admin.keys('*:cache:*')).not.toEqual([]));
      for (const replica of replicas) expect((await replica.chat(body)).raw).toBe(first.raw);
    });
  });

  it('publishes no metrics, and passes an upload of any size', async () => {
    const a = await startUpstream(({ bytes }, response) => response.end(String(bytes.length)));
    const { front } = await startReplicas({
      providers: { a: providerAt(a) },
      routes: { chat: ['a/m'] },
      passthrough: 'a',
    });
    for (const path of ['/metrics', '/metrics/', '/%6detrics'])
      expect((await fetch(front.url + path)).status).toBe(404);
    const body = Buffer.alloc(40e6);
    expect(await (await fetch(`${front.url}/v1/files`, { method: 'POST', body })).text()).toBe('40000000');
  });

  it('probes an outage once a cooldown, even when the prober dies, and restores it everywhere', async () => {
    let script = slowly(isDown, 100);
    const arrivals = [];
    const a = await startUpstream((call, response) => {
      arrivals.push(Date.now());
      return script(call, response);
    });
    const b = await startUpstream(answers('Fallback'));
    const { replicas, front } = await startReplicas({
      providers: { a: providerAt(a), b: providerAt(b) },
      routes: {
        chat: { targets: ['a/m', 'b/m'], retry: false, breaker: { failures: 1, cooldown: '700ms' } },
      },
    });
    await replicas[0].chat();
    await expectEverywhere(replicas, 'breaker_state', { provider: 'a' });
    const traffic = keepCalling(6, async () => (await front.chat()).status);
    await eventually(() => expect(a.calls.length).toBeGreaterThanOrEqual(3));
    script = hangs;
    await eventually(() => expect(a.calls.length).toBeGreaterThanOrEqual(4));
    for (const [index, cooldown] of [700, 1400, 2800].entries())
      expect(arrivals[index + 1] - arrivals[index]).toBeGreaterThanOrEqual(cooldown);

    await traffic.more(30);
    const stopped = traffic.stop();
    let prober;
    await eventually(async () => {
      const inFlight = await Promise.all(replicas.map((replica) => replica.metric('requests_in_flight')));
      expect(sum(inFlight)).toBe(1);
      prober = replicas[inFlight.indexOf(1)];
    });
    expect(a.calls).toHaveLength(4);
    script = answers('Primary');
    prober.child.kill('SIGKILL');
    // The call that was the probe may die with its replica.
    expect((await stopped).filter((status) => status !== 200).length).toBeLessThanOrEqual(1);
    for (const replica of replicas.filter((each) => each !== prober))
      await eventually(async () => expect((await replica.chat()).text).toBe('Primary'));
  });

  it("holds a provider's limit and a client's exactly", async () => {
    const [a, b] = [await startUpstream(answers('Limited')), await startUpstream(answers('Spare'))];
    const { replicas, front } = await startReplicas({
      providers: { a: providerAt(a, { rpm: 30 }), b: providerAt(b) },
      routes: { chat: { targets: ['a/m', 'b/m'], retry: { max_wait: '10ms' } } },
      clients: { web: { key: KEY, rpm: 90 }, lone: { key: `${KEY}-lone`, rpm: 40 } },
    });
    const replies = [...(await burst(front, 150)), ...(await burst(front, 30))];
    expect(served(replies)).toBe(90);
    expect(replies.find(({ status }) => status !== 200).error.code).toBe('client_rate_limit');

    const asLone = { headers: { authorization: `Bearer ${KEY}-lone` } };
    expect(served(await Promise.all(times(50, () => replicas[1].chat({}, asLone))))).toBe(40);
    expect(a.calls).toHaveLength(30);
  });

  it('holds a budget to one call more for each replica', async () => {
    // Each call costs a dollar, and says so in `max_tokens`. It is slow, so that a burst is in flight together.
    const usage = { prompt_tokens: 1, completion_tokens: 100, total_tokens: 101 };
    const a = await startUpstream(slowly(answers('Hi', { usage }), 1000));
    const { replicas, front } = await startReplicas({
      ledger: 'usage.db',
      providers: { a: providerAt(a) },
      routes: { chat: [{ provider: 'a', model: 'm', price: { input: 0, output: 10_000 } }] },
      clients: { web: { key: KEY, budget: { usd: 20, per: 'month' } } },
    });
    await eventually(async () => {
      await burst(front, 60, { max_tokens: 100 });
      expect(a.calls.length).toBeGreaterThanOrEqual(20);
    });
    for (const replica of replicas) {
      await eventually(async () =>
        expect(await replica.metric('budget_spent_usd')).toBeCloseTo(a.calls.length),
      );
      expect((await replica.chat({}, AS_CLIENT)).error.code).toBe('budget_exceeded');
    }
    expect(a.calls.length).toBeLessThanOrEqual(20 + 3);
  });

  it('loses no stream in a rolling restart', async () => {
    const words = times(8, (n) => `word${n} `);
    const a = await startUpstream(async (call, response) => {
      await beginStream(call, response);
      for (const content of words) await sleep(40).then(() => response.write(chunk(call, { content })));
      response.end(chunk(call, {}, 'stop') + DONE);
    });
    const { replicas, front, start } = await startReplicas({
      providers: { a: providerAt(a) },
      routes: { chat: ['a/m'] },
    });
    const traffic = keepCalling(9, async () => {
      const stream = await front.openai.chat.completions.create({
        model: 'chat',
        messages: HELLO,
        stream: true,
      });
      let text = '';
      for await (const { choices } of stream) text += choices[0].delta.content ?? choices[0].finish_reason;
      return text;
    });
    for (const index of [0, 1, 2]) {
      await traffic.more(9);
      replicas[index].child.kill('SIGTERM');
      expect(await replicas[index].exited).toBe(0);
      await start(index);
    }
    await traffic.more(18);
    expect(new Set(await traffic.stop())).toEqual(new Set([`${words.join('')}stop`]));
    for (const replica of replicas) expect(await replica.metric('requests_total')).toBeGreaterThan(0);
  });

  it('loses no request while Redis is frozen, flushed and killed, and counts the spend once', async () => {
    const a = await startUpstream(answers('Hi'));
    const target = { provider: 'a', model: 'm', price: { input: 0, output: 125_000 } };
    const { redis, replicas, front } = await startReplicas({
      ledger: 'usage.db',
      providers: { a: providerAt(a, { rpm: 100_000, max_concurrent: 100, stream_usage: true }) },
      routes: { chat: { targets: [target], cache: { ttl: '5m' } } },
      clients: { web: { key: KEY, rpm: 100_000, budget: { usd: 1e6, per: 'month' } } },
    });
    let asked = 0;
    const traffic = keepCalling(6, async () => {
      const messages = [{ role: 'user', content: `Question ${asked++}` }];
      return (await front.chat({ messages, stream: asked % 2 === 0 }, AS_CLIENT)).text;
    });
    const failures = [
      [0, redis.freeze],
      [1, redis.thaw],
      [1, () => redis.admin.flushall()],
      [0, redis.kill],
      [1, () => startRedis({ port: redis.port })],
    ];
    for (const [isUp, change] of failures) {
      await traffic.more(30);
      await change();
      await expectRedisUp(replicas, isUp);
    }
    await traffic.more(30);
    expect(new Set(await traffic.stop())).toEqual(new Set(['Hi']));
    // Each call's 8 completion tokens cost a dollar.
    for (const replica of replicas) {
      await eventually(async () => expect(await replica.metric('budget_spent_usd')).toBeCloseTo(asked));
      await eventually(() => expect(replica.output()).toMatch(/redis is away.*redis is back/s));
    }
  });
});
