import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it } from 'vitest';
import { eventually } from '../../support/process.js';
import { cooldownOf, REDIS_SERVER, startMember, startMembers, startRedis, sum, times } from './support.js';

const HOUR_MS = 3_600_000;
const WEB = { name: 'web' };
const SKEWED = [{}, { skew: HOUR_MS }, { skew: -HOUR_MS }];

describe.skipIf(!REDIS_SERVER)('facts', () => {
  it('rests a key for the same span on replicas whose clocks differ, and then leaves it be', async () => {
    const { url, admin } = await startRedis();
    const members = await startMembers(url, SKEWED);
    const changes = [];
    for (const { state } of members) state.onFact((_fact, _previous, origin) => changes.push(origin));
    members[1].state.apply(cooldownOf(members[1], 'a key'));
    const ends = members[1].state.fact('cooldown', 'a key').until - HOUR_MS;
    const expectShared = async () => {
      await eventually(async () => expect(await admin.hexists('understudy:v1:facts', 'rest a key')).toBe(1));
      await sleep(300);
      await eventually(() => expect(changes).toEqual(['here', 'elsewhere', 'elsewhere']));
    };
    await expectShared();
    for (const [index, { state }] of members.entries())
      expect(Math.abs(state.fact('cooldown', 'a key').until - (SKEWED[index].skew ?? 0) - ends)).toBeLessThan(
        1000,
      );
    await admin.flushall();
    await expectShared();
  });

  it('catches a late starter up on more than a page of facts, from a replica that has gone', async () => {
    const { url } = await startRedis();
    const early = await startMember(url);
    for (let n = 0; n < 1200; n++) early.state.apply(cooldownOf(early, `key ${n}`));
    const note = `\ud800 ${'é'.repeat(200_000)}`;
    for (let n = 0; n < 5; n++) early.state.sessionDataOf(WEB).set(`turn ${n}`, note);
    const expectAll = ({ state }) => {
      expect(state.facts.all('cooldown').length).toBe(1200);
      expect(times(5, (n) => state.sessionDataOf(WEB).get(`turn ${n}`) === note)).not.toContain(false);
    };
    const witness = await startMember(url);
    await eventually(() => expectAll(witness));
    await Promise.all([early.close(), witness.close()]);
    const late = await startMember(url);
    await eventually(() => expectAll(late));
  });

  it('ignores and counts an entry that it cannot read', async () => {
    const { url, admin } = await startRedis();
    const first = await startMember(url);
    first.state.apply(cooldownOf(first, 'good'));
    await eventually(async () => expect(await admin.exists('understudy:v1:facts')).toBe(1));
    const lesson = { ...cooldownOf(first, 'window a/m'), kind: 'learned', value: { dropped: [] } };
    const endless = cooldownOf(first, 'endless', 1000 * HOUR_MS);
    for (const [n, value] of [
      'junk',
      ...[lesson, endless].map((f) => `0 1 ${JSON.stringify(f)}`),
    ].entries()) {
      await admin.hset('understudy:v1:facts', `bad ${n}`, value);
      await admin.zadd('understudy:v1:facts:written', n + 1, `bad ${n}`);
    }
    const second = await startMember(url);
    await eventually(() => expect(second.state.facts.all('cooldown').map(({ id }) => id)).toEqual(['good']));
    expect(second.state.facts.all('learned')).toEqual([]);
    expect(await second.metric('redis_errors_total')).toBeGreaterThanOrEqual(3);
  });

  it('keeps every entry under its prefix, with an expiry, and apart from other prefixes', async () => {
    const { url, admin } = await startRedis();
    const stranger = await startMember({ url, prefix: 'green' });
    const member = await startMember({ url, prefix: 'blue' }, { limits: { rpm: 10 } });
    member.state.apply(cooldownOf(member, 'a key'));
    member.state.apply(breakerOf(member));
    member.state.sessionDataOf(WEB).set('turn', 'text');
    member.coordinator.total('budget', Date.now() + HOUR_MS).raise('one', 1);
    await eventually(async () => {
      member.coordinator.cache.set('answer', Buffer.from('x'), 60_000);
      const kinds = new Set((await admin.keys('blue:v1:*')).map((key) => key.split(':')[2]));
      expect([...kinds].sort()).toEqual([
        'cache',
        'facts',
        'notes',
        'probe',
        'replicas',
        'reports',
        'totals',
      ]);
    });
    for (const key of await admin.keys('*')) {
      expect(key).toMatch(/^(blue|green):v1:/);
      expect(await admin.pttl(key), key).toBeGreaterThan(0);
    }
    expect(stranger.state.facts.all('cooldown')).toEqual([]);
  });

  it('drops the oldest notes once their shelf is full', async () => {
    const { url, admin } = await startRedis();
    const { state } = await startMember(url);
    const has = (id) => admin.hexists('understudy:v1:notes', `note ${id}`);
    const text = 'x'.repeat(250_000);
    const at = Date.now();
    for (let n = 0; n < 300; n++) {
      state.apply({ kind: 'session-data', id: `${n}`, at, until: at + HOUR_MS, epoch: 0, text });
      if (n % 100 === 99) await eventually(async () => expect(await has(n)).toBe(1));
    }
    expect(await has(0)).toBe(0);
    expect(Number(await admin.hget('understudy:v1:notes', '#bytes'))).toBeLessThanOrEqual(64 * 2 ** 20);
  });
});

function breakerOf({ clock }) {
  const at = clock();
  return {
    kind: 'breaker',
    id: 'chat a/m',
    open: true,
    reason: 'timeout',
    cooldownMs: 1,
    at,
    until: at,
    epoch: 1,
  };
}

describe.skipIf(!REDIS_SERVER)('the probe', () => {
  const mayProbe = ({ state }) => state.mayProbe(state.fact('breaker', 'chat a/m'));
  async function startOutage() {
    const { url, admin } = await startRedis();
    const members = await startMembers(url, SKEWED);
    members[0].state.apply(breakerOf(members[0]));
    await eventually(async () => {
      for (const { state } of members) expect(state.fact('breaker', 'chat a/m')).toBeDefined();
      expect(await admin.keys('*probe*')).toHaveLength(1);
    });
    return members;
  }

  it('goes out within one turn of the replicas, however thin the traffic', async () => {
    const [first, second, third] = await startOutage();
    const answers = [];
    for (const member of [second, third, first]) {
      answers.push(mayProbe(member));
      await sleep(400);
    }
    expect(answers).toEqual([false, false, true]);
  });

  it('passes from a holder with no traffic to a replica that has some', async () => {
    const [idle, busy] = await startOutage();
    await eventually(() => expect(mayProbe(busy)).toBe(true));
    expect(mayProbe(idle)).toBe(false);
  });

  it('stays with a slow probe for longer than a lease', async () => {
    const [holder, other] = await startOutage();
    await eventually(() => expect(mayProbe(holder)).toBe(true));
    holder.state.apply({ kind: 'probe-began', breakerKey: 'chat a/m', at: holder.clock() });
    for (let n = 0; n < 35; n++) {
      expect(mayProbe(other)).toBe(false);
      await sleep(100);
    }
  });
});

describe.skipIf(!REDIS_SERVER)('limits', () => {
  /** Starts as many calls as fit at this instant. */
  function burst({ state, provider, clock }, tokens = 0) {
    let count = 0;
    for (; state.hasRoom(provider, tokens, clock()); count++) state.limiter(provider).enter(tokens, clock());
    return count;
  }
  async function startLimited(limits) {
    const { url } = await startRedis();
    const members = await startMembers(
      url,
      SKEWED.map((each) => ({ ...each, limits })),
    );
    return { url, members };
  }

  it.each([{ rpm: 100 }, { rpm: 2 }, { max_concurrent: 20 }])(
    'holds %o to one call more for each replica, under bursts at all of them at once',
    async (limits) => {
      const { members } = await startLimited(limits);
      const [limit] = Object.values(limits);
      let count = 0;
      const burstAtAll = () => (count += sum(members.map((member) => burst(member))));
      await eventually(() => expect(burstAtAll()).toBeGreaterThanOrEqual(limit));
      await sleep(250);
      expect(burstAtAll()).toBeLessThanOrEqual(limit + members.length);
    },
  );

  it('lets a lone busy replica use the whole limit, which still counts after it has gone', async () => {
    const { url, members } = await startLimited({ rpm: 300 });
    let count = 0;
    const burstAtOne = () => (count += burst(members[1]));
    await eventually(() => expect(burstAtOne()).toBe(300));
    await members[1].close();
    const late = await startMember(url, { limits: { rpm: 300 } });
    for (const member of [members[0], late])
      await eventually(() =>
        expect(member.state.limiter(member.provider).requests.used(member.clock())).toBe(300),
      );
    expect(burst(late)).toBe(0);
  });

  it('admits a call that is larger than a share, and shares the correction of its estimate', async () => {
    const { members } = await startLimited({ tpm: 1000 });
    const [first, second] = members;
    const used = () => second.state.limiter(second.provider).tokens.used(second.clock());
    await eventually(() => expect(burst(first, 800)).toBe(1));
    await eventually(() => expect(used()).toBe(800));
    first.state.limiter(first.provider).leave(-700, first.clock());
    await eventually(() => expect(used()).toBe(100));
  });

  it('does not let a replica with an endless queue keep the only slot', async () => {
    const { members } = await startLimited({ max_concurrent: 1 });
    const served = [0, 0];
    const enqueue = (index) => {
      const { state, provider, clock } = members[index];
      const gate = state.limiter(provider);
      const admit = async () => {
        gate.enter(0, clock());
        served[index]++;
        if (served[1] === 0) enqueue(0);
        await sleep(20);
        gate.leave(0, clock());
      };
      gate.join({ lane: 'web', tokens: 0, limits: provider.limits, admit }, 10);
    };
    enqueue(0);
    await eventually(() => expect(served[0]).toBeGreaterThan(2));
    enqueue(1);
    await eventually(() => expect(served[1]).toBe(1));
  });
});

describe.skipIf(!REDIS_SERVER)('totals and the cache', () => {
  it("adds up spend, and forgets a replica's estimate but not its spend when it goes", async () => {
    const { url } = await startRedis();
    const members = await startMembers(url, SKEWED);
    const totals = members.map(({ coordinator, clock }) => coordinator.total('budget', clock() + HOUR_MS));
    const seen = () => [totals[0].settled(), totals[0].expected()];
    totals[0].raise('one', 1);
    totals[1].raise('two', 2);
    totals[1].expect(0.5);
    await eventually(() => expect(seen()).toEqual([3, 0.5]));
    totals[1].raise('two', 4);
    await members[1].close();
    await eventually(() => expect(seen()).toEqual([5, 0]));
  });

  it('forgets the estimate of a replica that falls silent', async () => {
    const { url, admin } = await startRedis();
    const [member, gone] = await startMembers(url, [{}, {}]);
    const [total, theirs] = [member, gone].map(({ coordinator }) =>
      coordinator.total('budget', Date.now() + HOUR_MS),
    );
    theirs.expect(0.5);
    await eventually(() => expect(total.expected()).toBe(0.5));
    const reports = await admin.hgetall('understudy:v1:reports');
    const field = Object.keys(reports).find((each) => reports[each].includes('"held":0.5'));
    await gone.close();
    await eventually(() => expect(total.expected()).toBe(0));
    // Its last signature, as a crash would have left it.
    await admin.zadd('understudy:v1:replicas', Date.now(), field.split(' ')[0]);
    await eventually(() => expect(total.expected()).toBe(0.5));
    await eventually(() => expect(total.expected()).toBe(0));
  });

  it('shares bytes, and gives up on a frozen Redis', async () => {
    const redis = await startRedis();
    const [{ coordinator: one }, { coordinator: two }] = await startMembers(redis.url, [{}, {}]);
    const bytes = Buffer.from([0, 255, 128]);
    const expectHit = async () => {
      one.cache.set('answer', bytes, 60_000.5);
      expect(await two.cache.get('answer')).toEqual(bytes);
    };
    await eventually(expectHit);
    redis.freeze();
    expect(await two.cache.get('answer')).toBeUndefined();
    expect(await Promise.race([two.cache.get('answer'), sleep(0, 'waited')])).toBeUndefined();
    redis.thaw();
    await eventually(expectHit);
  });
});
