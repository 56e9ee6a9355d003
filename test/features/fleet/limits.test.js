import { describe, expect, it } from 'vitest';
import { eventually } from '../../support/process.js';
import { startProxy } from '../../support/proxy.js';
import { answers, startUpstream } from '../../support/upstream.js';
import { expectRedisUp } from './replicas.js';
import { burstAt, REDIS_SERVER, startMember, startMembers, startRedis, times } from './support.js';

const HOUR_MS = 3_600_000;
const keyOf = (part) => `understudy:v1:limit:{provider a}:${part}`;

async function startLimited(limits) {
  const redis = await startRedis();
  const options = [0, HOUR_MS, -HOUR_MS].map((skew) => ({ skew, limits }));
  return { ...redis, members: await startMembers(redis.url, options) };
}

/** Queues a call, and resolves with its reservation once it is admitted. */
function enqueue({ limiter, provider, reserve }) {
  return new Promise((resolve) => {
    limiter.join({ lane: 'web', tokens: 0, limits: provider.limits, admit: () => resolve(reserve()) }, 100);
  });
}

describe.skipIf(!REDIS_SERVER)('a shared limit', () => {
  it.each([
    [{ rpm: 100 }, 100],
    [{ rpm: 2 }, 2],
    [{ tpm: 95 }, 9],
    [{ max_concurrent: 20 }, 20],
  ])('holds %o exactly, under bursts at replicas whose clocks differ', async (limits, calls) => {
    const { members } = await startLimited(limits);
    expect(await burstAt(members, 60, 10)).toHaveLength(calls);
  });

  it('takes from no limit when one refuses, and says no until it is worth asking again', async () => {
    const { admin, members } = await startLimited({ rpm: 10, tpm: 1000, max_concurrent: 1 });
    const [first, second] = members;
    const held = await first.reserve(100);
    expect(await second.reserve(100)).toBeUndefined();
    expect(second.state.hasRoom(second.provider, 0, second.clock())).toBe(false);
    expect([second.limiter.running, second.limiter.requests.used(second.clock())]).toEqual([0, 1]);
    expect([
      await admin.hget(keyOf('requests'), 'total'),
      await admin.hget(keyOf('tokens'), 'total'),
    ]).toEqual(['1', '100']);
    held.release(100);
    await eventually(async () => expect(await second.reserve(100)).toBeDefined());
  });

  it('lets one replica use all of it, which still counts after that one has gone', async () => {
    const { url, members } = await startLimited({ rpm: 100 });
    expect(await burstAt([members[1]], 150)).toHaveLength(100);
    await members[1].close();
    const late = await startMember(url, { limits: { rpm: 100 } });
    expect(await late.reserve()).toBeUndefined();
    expect(late.limiter.requests.used(late.clock())).toBe(100);
  });

  it('admits a call over the whole limit in an idle minute, and corrects its estimate', async () => {
    const [first, second] = (await startLimited({ tpm: 1000 })).members;
    const held = await first.reserve(5000);
    expect(await second.reserve(1)).toBeUndefined();
    held.release(100);
    await eventually(async () => expect(await second.reserve(900)).toBeDefined());
  });

  it('does not hold a small call back for a large one that was refused', async () => {
    const [first, second] = (await startLimited({ tpm: 1000 })).members;
    await first.reserve(800);
    expect(await second.reserve(500)).toBeUndefined();
    expect(await second.reserve(200)).toBeDefined();
  });

  it('forgets what is over a minute old, and says when the next will be', async () => {
    const { admin, members } = await startLimited({ rpm: 10 });
    const [member] = members;
    const now = Math.floor(Date.now() / 1000);
    await admin.hset(keyOf('requests'), { from: now - 70, [now - 70]: 4, [now - 20]: 6, total: 10 });
    expect(await burstAt([member], 10)).toHaveLength(4);
    const waitMs = member.limiter.waitMs(member.provider.limits, 0, member.clock());
    expect(waitMs).toBeGreaterThan(30_000);
    expect(waitMs).toBeLessThanOrEqual(41_000);
  });

  it("admits a queue in order as another replica's slot comes free", async () => {
    const { admin, members } = await startLimited({ max_concurrent: 1 });
    const held = await members[0].reserve();
    const order = [];
    const served = times(4, async (index) => {
      const reservation = await enqueue(members[1]);
      order.push(index);
      reservation.release(0);
    });
    await eventually(async () => expect(await admin.hlen(keyOf('line'))).toBe(1));
    expect(order).toEqual([]);
    held.release(0);
    await Promise.all(served);
    expect(order).toEqual([0, 1, 2, 3]);
  });

  it('does not let a replica with an endless queue keep the only slot', async () => {
    const { admin, members } = await startLimited({ max_concurrent: 1 });
    const [busy, other] = members;
    const held = await busy.reserve();
    const waiting = enqueue(other).then(() => 'other');
    await eventually(async () => expect(await admin.hlen(keyOf('line'))).toBe(1));
    const next = enqueue(busy).then(() => 'busy');
    held.release(0);
    expect(await Promise.race([next, waiting])).toBe('other');
  });

  it("puts a running call's slot back after a flush, and frees it once its replica is dead", async () => {
    const { admin, members } = await startLimited({ max_concurrent: 1 });
    const [holder, other] = members;
    await holder.reserve();
    await admin.flushall();
    await eventually(async () => expect(await admin.zcard(keyOf('slots'))).toBe(1));
    expect(await other.reserve()).toBeUndefined();
    await holder.close();
    expect(await enqueue(other)).toBeDefined();
  });

  it('falls back to a share when Redis freezes, waits only once, and gives back what came late', async () => {
    const { admin, members, freeze, thaw } = await startLimited({ rpm: 30, max_concurrent: 30 });
    const [member] = members;
    freeze();
    const held = await burstAt([member], 30);
    expect(held).toHaveLength(10);
    expect(members[0].limiter.reserve({ rpm: 1000 }, 0, member.clock())).not.toBeInstanceOf(Promise);
    held.pop().release(0);
    thaw();
    await eventually(async () => {
      expect(await admin.hget(keyOf('requests'), 'total')).toBe('10');
      expect(await admin.zcard(keyOf('slots'))).toBe(9);
    });
  });
});

describe.skipIf(!REDIS_SERVER)('a request', () => {
  const as = (name) => ({ headers: { authorization: `Bearer ${name}-key-0123456789` } });
  async function startPair(script, limits) {
    const redis = await startRedis();
    const a = await startUpstream(script);
    const config = {
      redis: redis.url,
      providers: { a: { base_url: a.url, ...limits } },
      routes: { chat: { targets: ['a/m'], retry: { patience: '3s' } } },
      clients: { free: { key: 'free-key-0123456789' }, paced: { key: 'paced-key-0123456789', rpm: 2 } },
    };
    const proxies = [await startProxy(config), await startProxy(config)];
    await expectRedisUp(proxies, 1);
    return { ...redis, a, proxies };
  }

  it('makes no call to Redis with no limit, and one with a limit', async () => {
    const { admin, proxies } = await startPair(answers('Hi'));
    const monitor = await admin.monitor();
    const seen = [];
    monitor.on('monitor', (_time, args, source) => {
      const isSync = args.includes('understudy:v1:replicas');
      if (source !== 'lua' && !isSync && /^(eval|echo)/i.test(args[0]))
        seen.push(args[0].slice(0, 4).toLowerCase());
    });
    for (const name of ['free', 'paced']) {
      expect((await proxies[0].chat({}, as(name))).text).toBe('Hi');
      await admin.echo(name);
    }
    await eventually(() => expect(seen).toEqual(['echo', 'eval', 'echo']));
    monitor.disconnect();
  });

  it('waits for the slot that another replica holds, and never runs beside its holder', async () => {
    const running = [];
    const hold = (call, response) => running.push(() => answers('Hi')(call, response));
    const { admin, proxies } = await startPair(hold, { max_concurrent: 1 });
    const ask = (index) => proxies[index].chat({}, as('free'));
    const replies = [ask(0)];
    await eventually(() => expect(running).toHaveLength(1));
    replies.push(ask(1));
    await eventually(async () => expect(await admin.hlen(keyOf('line'))).toBe(1));
    expect(running).toHaveLength(1);
    running[0]();
    await eventually(() => expect(running).toHaveLength(2));
    running[1]();
    expect((await Promise.all(replies)).map(({ text }) => text)).toEqual(['Hi', 'Hi']);
    await eventually(async () => expect(await admin.zcard(keyOf('slots'))).toBe(0));
  });

  it('is counted for the tokens that it used, and refused once the fleet has no room for its estimate', async () => {
    const { a, admin, proxies } = await startPair(answers('Hi'), { tpm: 1000 });
    expect((await proxies[0].chat({ max_tokens: 900 }, as('free'))).text).toBe('Hi');
    await eventually(async () => expect(await admin.hget(keyOf('tokens'), 'total')).toBe('20'));
    expect((await proxies[1].chat({ max_tokens: 985 }, as('free'))).status).toBe(429);
    expect(a.calls).toHaveLength(1);
  });

  it("is told when to retry by a replica that has not seen its client's other requests", async () => {
    const { proxies } = await startPair(answers('Hi'));
    await Promise.all(times(2, () => proxies[0].chat({}, as('paced'))));
    const { status, error, headers } = await proxies[1].chat({}, as('paced'));
    expect([status, error.code]).toEqual([429, 'client_rate_limit']);
    expect(Number(headers['retry-after'])).toBeGreaterThan(45);
  });
});
