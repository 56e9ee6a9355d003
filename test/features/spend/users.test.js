import { Registry } from 'prom-client';
import { describe, expect, it } from 'vitest';
import { Budgets } from '../../../src/features/spend/budgets.js';
import { LedgerFile } from '../../../src/features/spend/ledger/file.js';
import { Ledger } from '../../../src/features/spend/ledger/ledger.js';
import { rollUp } from '../../../src/features/spend/ledger/roll-up.js';
import { UserAccounts } from '../../../src/features/spend/users/accounts.js';
import { State } from '../../../src/state/state.js';
import { eventually, scratchFolder, startServing } from '../../support/process.js';
import { answers, startUpstream } from '../../support/upstream.js';
import { REDIS_SERVER, startRedis, times } from '../fleet/support.js';
import { as, inTurn, limitsOf, SECRET, sign } from '../tokens/support.js';
import { clockAt, ledgerOf, PRICE, rowOf, scratchLedger, select, startPriced, WEB } from './support.js';

const aMonth = (usd) => ({ usd, per: 'month' });
const jwt = { secret: SECRET };

describe('per_user', () => {
  it("holds each end user to its rate, inside the client's", async () => {
    const { ask, proxy } = await startPriced({ a: answers('Hi') }, { web: { rpm: 5, per_user: { rpm: 2 } } });
    expect(await inTurn(5, () => ask({ user: 'ann' }))).toEqual([200, 200, 429, 429, 429]);
    expect((await ask({ user: 'ann' })).error).toMatchObject({ code: 'client_rate_limit', param: 'user' });
    expect(await limitsOf(proxy, WEB.key, { 'x-understudy-user': 'ann' })).toMatchObject({
      limits: [
        { scope: 'user', unit: 'requests', limit: 2, used: 2 },
        { scope: 'client', unit: 'requests', limit: 5, used: 2 },
        { scope: 'client', unit: 'usd', per: 'month', limit: null, used: 0.2 },
      ],
    });
    // A request that names no user is held only to the client's limits.
    expect(await inTurn(3, () => ask())).toEqual([200, 200, 200]);
    expect((await ask({ user: 'bob' })).error.message).toMatch(/^The client "web" is at its limit/);
  });

  it('holds each end user to its tokens', async () => {
    const { ask } = await startPriced({ a: answers('Hi') }, { web: { per_user: { tpm: 20 } } });
    expect(await inTurn(3, (at) => ask({ user: at < 2 ? 'ann' : 'bob' }))).toEqual([200, 429, 200]);
  });

  it('holds a person and their team each to a budget, with no metric for the person', async () => {
    const web = { jwt, budget: aMonth(0.3), per_user: { budget: aMonth(0.2) } };
    const { proxy } = await startPriced({ a: answers('Hi') }, { web });
    const [ann, bob] = [await sign('ann-1', { budget: aMonth(99) }), await sign('bob-1')];
    expect(await inTurn(3, () => proxy.chat({}, as(ann)))).toEqual([200, 200, 429]);
    expect((await proxy.chat({ user: 'eve' }, as(ann))).error).toMatchObject({
      code: 'budget_exceeded',
      param: 'user',
      message: expect.stringContaining('"ann-1" has spent $0.20 of its budget of $0.20 a month'),
    });
    expect((await proxy.chat({}, as(bob))).status).toBe(200);
    expect((await proxy.chat({}, as(bob))).error.message).toMatch(
      /^The client "web" has used up its budget\./,
    );
    expect((await limitsOf(proxy, bob, { 'x-understudy-user': 'ann-1' })).limits).toMatchObject([
      { scope: 'user', limit: 0.2, used: 0.1 },
    ]);
    expect(await (await fetch(`${proxy.url}/metrics`)).text()).not.toContain('ann-1');
  });

  it("counts a token's own budget for its user, over all tokens, until the period ends", async () => {
    const clock = clockAt('2020-03-10T23:59:00Z');
    const { proxy } = await startPriced({ a: answers('Hi') }, { web: { jwt }, options: { clock } });
    const ask = async (id) =>
      proxy.chat({}, as(await sign('ann', { jti: `${id}`, budget: { usd: 0.2, per: 'day' } })));
    expect(await inTurn(3, ask)).toEqual([200, 200, 429]);
    clock.now += 120_000;
    expect(await inTurn(3, ask)).toEqual([200, 200, 429]);
  });

  it('lets in only as much of a burst as the budget can pay for', async () => {
    const held = [];
    const web = { per_user: { budget: aMonth(10) } };
    const { ask } = await startPriced({ a: (...call) => held.push(call) }, { web });
    const ended = [];
    // Each is expected to cost a little over $5.
    for (let index = 0; index < 8; index++) ask({ user: 'ann' }).then(({ status }) => ended.push(status));
    await eventually(() => expect([held.length, ended]).toEqual([2, Array(6).fill(429)]));
    for (const call of held) answers('Hi')(...call);
    await eventually(() => expect(ended).toHaveLength(8));
  });
});

describe("an end user's spend", () => {
  it('is read back after the user is forgotten, whether or not it has been written yet', async () => {
    const host = {
      clock: Date.now,
      state: new State(Date.now),
      registry: new Registry(),
      config: { clients: [] },
    };
    const path = await ledgerOf([rowOf({ user: "o'ann" })]);
    const ledger = await Ledger.open({ path, keepDays: 90 }, host, new Budgets(host));
    const accounts = new UserAccounts(host, ledger);
    const accountOf = (user) => accounts.using('web', user, async (account) => account);
    const first = await accountOf("o'ann");
    await Promise.all(times(20_000, (index) => accountOf(`user ${index}`)));
    ledger.add(rowOf({ user: "o'ann", usd: 0.4 }));
    const again = await accountOf("o'ann");
    await ledger.close();
    expect(again).not.toBe(first);
    expect(again.spentIn({ start: 0, end: Infinity })).toBeCloseTo(0.5);
  });

  it('outlasts a roll-up for as long as a budget counts it', async () => {
    const at = Date.parse('2030-03-02');
    const path = await ledgerOf(times(10_001, (index) => rowOf({ at, user: `user ${index}` })));
    const file = await LedgerFile.open(path);
    const kept = [];
    for (const day of ['2030-03-20', '2030-04-20']) {
      await rollUp(file, 1, Date.parse(day));
      kept.push(select(path, 'SELECT count(*) AS users FROM user_totals')[0].users);
    }
    file.close();
    expect(kept).toEqual([10_001, 10_000]);
  });
});

describe.skipIf(!REDIS_SERVER)('replicas that share a Redis', () => {
  it("hold an end user together, through a restart and a loss of Redis's data", async () => {
    const [redis, upstream] = [await startRedis(), await startUpstream(answers('Hi'))];
    const start = async (ledger) => {
      const config = {
        providers: { a: { type: 'openai', base_url: upstream.url, keys: ['sk-a-0123456789'] } },
        routes: { chat: [{ provider: 'a', model: 'a-model', price: PRICE }] },
        clients: { web: { jwt, per_user: { budget: aMonth(0.3) } }, app: { ...WEB, per_user: { rpm: 3 } } },
        ...{ ledger, redis: redis.url },
      };
      const replica = await startServing(config, { cwd: scratchFolder() });
      await eventually(() => expect(replica.output()).toContain('redis is connected'));
      return replica;
    };
    const ledgers = [scratchLedger(), scratchLedger()];
    const replicas = await Promise.all(ledgers.map(start));
    const ann = await sign('ann');
    const spentAt = (replica, used) =>
      eventually(async () => expect((await limitsOf(replica, ann)).limits).toMatchObject([{ used }]));

    expect(await inTurn(4, (at) => replicas[at % 2].chat({ user: 'bob' }, as(WEB.key)))).toEqual([
      200, 200, 200, 429,
    ]);
    for (const [at, used] of [0.1, 0.2, 0.3].entries()) {
      expect((await replicas[at % 2].chat({ max_tokens: 1 }, as(ann))).status).toBe(200);
      await spentAt(replicas[(at + 1) % 2], used);
    }
    expect(await inTurn(2, (at) => replicas[at].chat({}, as(ann)))).toEqual([429, 429]);

    // The first replica is restarted and the second is not, and neither is asked about the user again.
    replicas[0].child.kill('SIGTERM');
    await replicas[0].exited;
    await redis.admin.flushall();
    const [, newcomer] = await Promise.all([start(ledgers[0]), start(scratchLedger())]);
    await spentAt(newcomer, 0.3);
    expect((await newcomer.chat({}, as(ann))).status).toBe(429);
    expect((await newcomer.chat({}, as(await sign('eve')))).status).toBe(200);
  }, 90_000);
});
