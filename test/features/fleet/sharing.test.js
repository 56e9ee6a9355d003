import { setImmediate as nextTurn } from 'node:timers/promises';
import { describe, expect, it } from 'vitest';
import { eventually } from '../../support/process.js';
import {
  cooldownOf,
  REDIS_SERVER,
  startMember,
  startMembers,
  startRedis,
  times,
  untilSynced,
  untilTogether,
} from './support.js';

const HOUR_MS = 3_600_000;
const WEB = { name: 'web' };
const SKEWED = [{}, { skew: HOUR_MS }, { skew: -HOUR_MS }];

describe.skipIf(!REDIS_SERVER)('facts', () => {
  it('cools a key down for the same span on replicas whose clocks differ, and then leaves it be', async () => {
    const { url, admin } = await startRedis();
    const members = await startMembers(url, SKEWED);
    const changes = [];
    for (const { state } of members) state.onFact((_fact, _previous, origin) => changes.push(origin));
    members[1].state.apply(cooldownOf(members[1], 'a key'));
    const ends = members[1].state.fact('cooldown', 'a key').until - HOUR_MS;
    const expectShared = async () => {
      await eventually(async () =>
        expect(await admin.hexists('understudy:v1:facts', 'cooldown a key')).toBe(1),
      );
      await untilSynced(members);
      expect(changes).toEqual(['here', 'elsewhere', 'elsewhere']);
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
    for (let n = 0; n < 5; n++) early.state.apply(early.state.sessionDataOf(WEB).entry(`turn ${n}`, note));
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

  it('passes over a kind of fact from a later release, and shares a topic that it does not know', async () => {
    const { url, admin } = await startRedis();
    const first = await startMember(url);
    first.state.apply({ ...cooldownOf(first, 'mood a/m'), kind: 'learned', value: { calm: true } });
    await eventually(async () => expect(await admin.exists('understudy:v1:lessons')).toBe(1));
    await admin.hset('understudy:v1:facts', 'omen x', '0 1 {"kind":"omen","id":"x"}');
    await admin.zadd('understudy:v1:facts:written', 1, 'omen x');
    const second = await startMember(url);
    await eventually(() => expect(second.state.fact('learned', 'mood a/m').value).toEqual({ calm: true }));
    expect(await second.metric('redis_errors_total')).toBe(0);
  });

  it('keeps every entry under its prefix, with an expiry, and apart from other prefixes', async () => {
    const { url, admin } = await startRedis();
    const stranger = await startMember({ url, prefix: 'green' });
    const member = await startMember(
      { url, prefix: 'blue' },
      { limits: { rpm: 10, tpm: 10, max_concurrent: 1 } },
    );
    await untilTogether([member, await startMember({ url, prefix: 'blue' })]);
    member.state.apply(cooldownOf(member, 'a key'));
    member.state.apply(breakerOf(member));
    member.state.apply(member.state.sessionDataOf(WEB).entry('turn', 'text'));
    const total = member.coordinator.total('budget', Date.now() + HOUR_MS);
    total.raise('one', 1);
    total.expect(1);
    await eventually(async () => {
      await member.reserve(1);
      member.state.mayProbe(breakerOf(member));
      member.coordinator.cache.set('answer', Buffer.from('x'), 60_000);
      const kinds = new Set((await admin.keys('blue:v1:*')).map((key) => key.split(':')[2]));
      expect([...kinds].sort()).toEqual([
        'cache',
        'facts',
        'limit',
        'notes',
        'probe',
        'replicas',
        'reports',
        'totals',
      ]);
    });
    for (const key of await admin.keys('*')) {
      expect(key).toMatch(/^(blue|green):v1:/);
      expect(await admin.pttl(key), key).not.toBe(-1);
    }
    expect(stranger.state.facts.all('cooldown')).toEqual([]);
  });

  it("drops the busiest client's oldest session data when room runs out, and keeps the others'", async () => {
    const { url, admin } = await startRedis();
    const { state } = await startMember(url);
    const has = ({ id }) => admin.hexists('understudy:v1:notes', `session-data ${id}`);
    state.apply(state.sessionDataOf(WEB).entry('turn', 'mine'));
    const text = 'x'.repeat(250_000);
    const flood = times(200, (n) => state.sessionDataOf({ name: 'busy' }).entry(`${n}`, text));
    for (const [n, entry] of flood.entries()) {
      state.apply(entry);
      if (n % 100 === 99) await eventually(async () => expect(await has(entry)).toBe(1));
    }
    await eventually(async () => expect(await has(flood[0])).toBe(0));
    const late = await startMember(url);
    await eventually(() => expect(late.state.sessionDataOf(WEB).get('turn')).toBe('mine'));
  });

  it('drops the oldest entries of a collection that is full', async () => {
    const { url, admin } = await startRedis();
    const member = await startMember(url);
    const idOf = (n) => `${n} ${'x'.repeat(250_000)}`;
    const has = (n) => admin.hexists('understudy:v1:facts', `cooldown ${idOf(n)}`);
    for (let n = 0; n < 80; n++) member.state.apply(cooldownOf(member, idOf(n)));
    await eventually(async () => expect(await has(79)).toBe(1));
    expect(await has(0)).toBe(0);
    expect(Number(await admin.hget('understudy:v1:facts', '#bytes'))).toBeLessThanOrEqual(16 * 2 ** 20);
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
  const LEASE = 'understudy:v1:probe:1:chat a/m';
  const mayProbe = ({ state }) => state.mayProbe(state.fact('breaker', 'chat a/m'));
  async function startOutage() {
    const { url, admin } = await startRedis();
    const members = await startMembers(url, SKEWED);
    members[0].state.apply(breakerOf(members[0]));
    await untilSynced(members);
    return { admin, members };
  }

  it('goes to one of the replicas that ask together', async () => {
    const { members } = await startOutage();
    await eventually(() => expect(members.some(mayProbe)).toBe(true));
    await untilSynced(members);
    expect(members.filter(mayProbe)).toHaveLength(1);
  });

  it('passes from a holder with no traffic to a replica that has some, and is lost to neither', async () => {
    const [idle, busy] = (await startOutage()).members;
    await eventually(() => expect(mayProbe(idle)).toBe(true));
    await eventually(() => expect(mayProbe(busy)).toBe(true));
    expect(mayProbe(idle)).toBe(true);
  });

  it('stays with a slow probe for longer than a lease', async () => {
    const { admin, members } = await startOutage();
    const [holder, other] = members;
    await eventually(() => expect(mayProbe(holder)).toBe(true));
    holder.state.apply({ kind: 'probe-began', breakerKey: 'chat a/m', at: holder.clock() });
    const endOfLease = async () => Date.now() + (await admin.pttl(LEASE));
    const first = await endOfLease();
    await eventually(async () => {
      mayProbe(other);
      expect(await endOfLease()).toBeGreaterThan(first + 3500);
    });
    expect(mayProbe(other)).toBe(false);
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
    // Its last heartbeat, as a crash would have left it.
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
    expect(await Promise.race([two.cache.get('answer'), nextTurn('waited')])).toBeUndefined();
    redis.thaw();
    await eventually(expectHit);
  });
});
