import OpenAI from 'openai';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { eventually } from '../../support/process.js';
import { HELLO, startProxy } from '../../support/proxy.js';
import { answers, isDown } from '../../support/upstream.js';
import { AS_WEB, clockAt, groupsIn, rowsIn, scratchLedger, startPriced, WEB } from './support.js';

const budgeted = (budget, settings) => startPriced({ a: answers('Hi') }, { web: { budget }, ...settings });

/** How many calls in a row get through, out of 20 at most. */
async function callsLeft(proxy) {
  let served = 0;
  while (served < 20 && (await proxy.chat({}, AS_WEB)).status === 200) served++;
  return served;
}

describe('a budget', () => {
  it('lets calls in until it is spent, then says which it is and when it resets', async () => {
    const clock = clockAt('2027-02-10T08:00:00Z');
    const { proxy, ask, a } = await budgeted({ usd: 1, per: 'month' }, { options: { clock } });
    expect(await callsLeft(proxy)).toBe(10);
    const { status, headers, error } = await ask({ stream: true });
    expect({ status, error }).toMatchObject({ status: 429, error: { code: 'budget_exceeded' } });
    expect(error.message).toBe(
      'The client "web" has spent $1.00 of its budget of $1.00 a month. The budget resets at 2027-03-01T00:00:00Z.',
    );
    expect(headers).not.toHaveProperty('retry-after');
    expect(a.calls).toHaveLength(10);
    expect(await proxy.metric('budget_usd', { client: 'web' })).toBe(1);
    expect(await proxy.metric('budget_spent_usd', { client: 'web' })).toBeCloseTo(1);
  });

  it('is not retried by the SDK', async () => {
    const { proxy } = await budgeted({ usd: 0, per: 'day' });
    const openai = new OpenAI({ baseURL: `${proxy.url}/v1`, apiKey: WEB.key, maxRetries: 2 });
    await expect(openai.chat.completions.create({ model: 'chat', messages: HELLO })).rejects.toMatchObject({
      status: 429,
    });
    expect(await proxy.metric('requests_total')).toBe(1);
  });

  it('shows on the status page, with a warning when it is nearly spent', async () => {
    const top = { admin_key: 'admin-0123456789abcdef' };
    const { proxy, ask } = await budgeted({ usd: 0.105, per: 'day' }, { top });
    await ask();
    const headers = { authorization: `Bearer ${top.admin_key}` };
    const { panels } = await (await fetch(`${proxy.url}/status.json`, { headers })).json();
    expect(panels.find(({ title }) => title === 'Spend').rows).toMatchObject([
      { label: 'Spent this month', value: '$0.10' },
      { label: 'Recovery, since the start', value: '$0.00 of $0.10' },
      {
        label: 'Budget of web',
        value: '$0.10 of $0.105 a day; resets at midnight UTC',
        level: 'warn',
        share: expect.closeTo(0.95),
      },
      { label: 'Ledger', level: 'ok' },
    ]);
  });

  it('holds only its own client', async () => {
    const clients = {
      web: { ...WEB, budget: { usd: 0.1, per: 'day' } },
      ops: { key: 'ops-0123456789abcdef' },
    };
    const { proxy, ask } = await budgeted(undefined, { top: { clients } });
    const asOps = { authorization: `Bearer ${clients.ops.key}` };
    await ask({}, asOps);
    expect(await callsLeft(proxy)).toBe(1);
    expect((await ask({}, asOps)).status).toBe(200);
  });

  it.each([
    ['month', '2028-02-29T23:59:59.999Z', 2],
    ['month', '2027-12-31T23:59:59.999Z', 2],
    ['month', '2028-02-28T23:59:59.999Z', 0],
    ['week', '2027-01-03T23:59:59.999Z', 2],
    ['week', '2027-01-02T23:59:59.999Z', 0],
    ['week', '2026-12-31T23:59:59.999Z', 0],
    ['day', '2028-02-28T23:59:59.999Z', 2],
  ])('by the %s, spent at %s, has %i calls a moment later, and after a restart', async (per, time, calls) => {
    const clock = clockAt(time);
    const { proxy, config } = await budgeted({ usd: 0.2, per }, { options: { clock } });
    expect(await callsLeft(proxy)).toBe(2);
    clock.now++;
    expect(await callsLeft(proxy)).toBe(calls);
    await proxy.close();
    const again = await startProxy(config, { clock });
    expect(await again.metric('budget_spent_usd')).toBeCloseTo(0.2);
  });

  it('keeps the days of last month that its week began in, through roll-ups and restarts', async () => {
    const clock = clockAt('2026-12-28T00:00:00Z');
    const ledger = { path: scratchLedger(), keep_days: 1 };
    const { proxy, config } = await budgeted({ usd: 0.2, per: 'week' }, { ledger, options: { clock } });
    expect(await callsLeft(proxy)).toBe(2);
    clock.now = Date.parse('2027-01-03T12:00:00Z');
    await eventually(() => expect(rowsIn(ledger.path)).toEqual([]));
    await proxy.close();
    const { error } = await (await startProxy(config, { clock })).chat({}, AS_WEB);
    expect(error.message).toContain('$0.20 a week. The budget resets at 2027-01-04T00:00:00Z.');
  });

  it("follows the time of day when the machine's clock is set", async () => {
    const { proxy, ledger } = await budgeted({ usd: 0.2, per: 'day' });
    expect(await callsLeft(proxy)).toBe(2);
    const realNow = Date.now;
    const set = vi.spyOn(Date, 'now').mockImplementation(() => realNow() + 86_400_000);
    onTestFinished(() => set.mockRestore());
    expect(await callsLeft(proxy)).toBe(2);
    await proxy.close();
    expect(await groupsIn(ledger, 'day')).toMatchObject([{ requests: 2 }, { requests: 2 }]);
  });

  it("is one for all of a client's keys", async () => {
    const keys = [WEB.key, 'second-0123456789abcdef'];
    const { proxy, ask } = await budgeted(undefined, {
      top: { clients: { web: { keys, budget: { usd: 0.3, per: 'day' } } } },
    });
    expect((await ask({}, { authorization: `Bearer ${keys[1]}` })).status).toBe(200);
    expect(await callsLeft(proxy)).toBe(2);
  });

  it('counts each earlier run once, however many restarts there are', async () => {
    const { proxy, ask, config } = await budgeted({ usd: 0.5, per: 'month' });
    await ask();
    await proxy.close();
    for (const spent of [0.2, 0.3]) {
      const again = await startProxy(config);
      await again.chat({}, AS_WEB);
      expect(await again.metric('budget_spent_usd')).toBeCloseTo(spent);
      await again.close();
    }
    expect(await callsLeft(await startProxy(config))).toBe(2);
  });

  it('is shared by the processes that share its ledger', async () => {
    const { proxy, ask, config } = await budgeted({ usd: 0.5, per: 'month' });
    const other = await startProxy(config);
    await ask();
    await ask();
    await other.chat({}, AS_WEB);
    await eventually(async () => {
      for (const each of [proxy, other]) expect(await each.metric('budget_spent_usd')).toBeCloseTo(0.3);
    });
  });

  it('follows a reload, and counts what was spent before it was set', async () => {
    const { proxy, ask, config } = await budgeted(undefined);
    const setBudget = (budget) => proxy.reload({ ...config, clients: { web: { ...WEB, budget } } });
    await ask();
    await setBudget({ usd: 0.3, per: 'day' });
    expect(await callsLeft(proxy)).toBe(2);
    await setBudget({ usd: 0.4, per: 'month' });
    expect(await callsLeft(proxy)).toBe(1);
    await setBudget({ usd: 0.5, per: 'day' });
    expect(await callsLeft(proxy)).toBe(1);
    await setBudget(undefined);
    expect(await callsLeft(proxy)).toBe(20);
    expect(await proxy.metric('budget_usd')).toBe(0);
  });

  it.each([
    ['sets max_tokens', { max_tokens: 8 }],
    ['sets no limit', {}],
    ['asks for an absurd limit', { max_tokens: 1e308, n: 1e308 }],
  ])('is not overrun by a burst at its edge that %s', async (_, body) => {
    const held = [];
    let isHolding = false;
    const script = (...call) => (isHolding ? held.push(call) : answers('Hi')(...call));
    const { proxy, ask, a } = await startPriced({ a: script }, { web: { budget: { usd: 1, per: 'day' } } });
    for (let n = 0; n < 6; n++) await ask();
    isHolding = true;
    const refused = [];
    const burst = Array.from({ length: 50 }, () =>
      ask(body).then(({ error }) => error && refused.push(error)),
    );
    await eventually(() => expect(held.length + refused.length).toBe(50));
    expect(held.length).toBeGreaterThan(0);
    expect(held.length).toBeLessThanOrEqual(4);
    expect(refused[0].message).toContain('calls in flight');
    isHolding = false;
    for (const call of held) answers('Hi')(...call);
    await Promise.all(burst);
    await callsLeft(proxy);
    expect(a.calls).toHaveLength(10);
  });

  it('gives back the estimate of a call that failed', async () => {
    const { ask } = await startPriced(
      { a: isDown },
      { web: { budget: { usd: 0.1, per: 'day' } }, route: { retry: { attempts: 1 } } },
    );
    for (let n = 0; n < 3; n++) expect((await ask()).status).toBeGreaterThan(500);
  });

  it('refuses a request for an unpriced model that the caller named', async () => {
    const { ask, a } = await startPriced(
      { a: answers('Hi') },
      { web: { budget: { usd: 1, per: 'day' }, direct: true }, route: { targets: ['a/gpt-4.1'] } },
    );
    expect((await ask({ model: 'a/gpt-4o-mini' })).status).toBe(200);
    expect(await ask({ model: 'a/home-made' })).toMatchObject({
      status: 403,
      error: { code: 'model_unpriced' },
    });
    expect(a.calls).toHaveLength(1);
  });
});

describe("a client's rpm", () => {
  it('refuses the excess until the oldest request is a minute old, and says how long that is', async () => {
    const clock = clockAt('2027-02-10T08:00:00Z');
    const { proxy, ask } = await startPriced({ a: answers('Hi') }, { web: { rpm: 3 }, options: { clock } });
    await ask();
    clock.now += 20_000;
    expect(await callsLeft(proxy)).toBe(2);
    const { status, headers, error } = await ask();
    expect([status, error.code, headers['retry-after']]).toEqual([429, 'client_rate_limit', '41']);
    expect(headers).not.toHaveProperty('x-should-retry');
    clock.now += 41_000;
    expect(await callsLeft(proxy)).toBe(1);
  });

  it('follows a reload', async () => {
    const { proxy, config } = await startPriced({ a: answers('Hi') });
    for (const [rpm, calls] of [
      [2, 2],
      [5, 3],
      [undefined, 20],
    ]) {
      await proxy.reload({ ...config, clients: { web: { ...WEB, rpm } } });
      expect(await callsLeft(proxy)).toBe(calls);
    }
  });
});

describe("a client's tpm", () => {
  const long = answers('Hi', { usage: { prompt_tokens: 100, completion_tokens: 400 } });

  it('counts the tokens that were used, and not the limit that was asked for', async () => {
    const clock = clockAt('2027-02-10T08:00:00Z');
    const { proxy, ask } = await startPriced(
      { a: long },
      { web: { tpm: 2000, rpm: 50 }, options: { clock } },
    );
    for (let n = 0; n < 2; n++) expect((await ask({ max_tokens: 32_000 })).status).toBe(200);
    clock.now += 20_000;
    expect(await callsLeft(proxy)).toBe(2);
    const { status, headers, error } = await ask();
    expect([status, error.code, headers['retry-after']]).toEqual([429, 'client_rate_limit', '41']);
    expect(error.message).toContain('2000 tokens a minute (tpm)');
    clock.now += 41_000;
    expect(await callsLeft(proxy)).toBe(2);
  });

  it('holds a burst to what its prompts leave room for', async () => {
    const held = [];
    const { ask } = await startPriced({ a: (...call) => held.push(call) }, { web: { tpm: 2500 } });
    const messages = [{ role: 'user', content: 'word '.repeat(800) }];
    const refused = [];
    const burst = Array.from({ length: 6 }, () =>
      ask({ messages }).then(({ error }) => error && refused.push(error)),
    );
    await eventually(() => expect([held.length, refused.length]).toEqual([2, 4]));
    for (const call of held) long(...call);
    await Promise.all(burst);
  });

  it('names rpm when that is the limit reached', async () => {
    const { ask } = await startPriced({ a: long }, { web: { tpm: 9000, rpm: 1 } });
    await ask();
    expect((await ask()).error.message).toContain('1 requests a minute (rpm)');
  });
});

describe('the spend panel', () => {
  const OPS = { key: 'ops-0123456789abcdef' };
  const clients = { web: WEB, ops: OPS, idle: { key: 'idle-0123456789abcdef' } };
  const top = { admin_key: 'admin-0123456789abcdef', clients };

  async function panelOf({ url }) {
    const { panels } = await (
      await fetch(`${url}/status.json`, { headers: { authorization: `Bearer ${top.admin_key}` } })
    ).json();
    return panels.find(({ title }) => title === 'Spend').rows.map(({ label, value }) => `${label}: ${value}`);
  }

  it('covers every client after a restart, one that was removed too', async () => {
    const clock = clockAt('2027-02-10T08:00:00Z');
    const { proxy, ask, config } = await startPriced({ a: answers('Hi') }, { top, options: { clock } });
    for (const { key } of [WEB, OPS, OPS, OPS]) await ask({}, { authorization: `Bearer ${key}` });
    await proxy.close();
    clock.now += 86_400_000;
    const later = { idle: clients.idle, web: { ...WEB, budget: { usd: 1, per: 'day' } } };
    const again = await startProxy({ ...config, clients: later }, { clock });
    await again.chat({}, AS_WEB);
    expect(await panelOf(again)).toEqual([
      'Spent this month: $0.50',
      'Recovery, since the start: $0.00 of $0.10',
      'Spent by ops: $0.30 this month',
      'Budget of web: $0.10 of $1.00 a day; resets at midnight UTC; $0.20 this month',
      'Spent by idle: $0.00 this month',
      'Ledger: up to date',
    ]);
  });

  it('still says after a restart that some of the month is unpriced', async () => {
    const { proxy, ask, config } = await startPriced({ a: answers('Hi') }, { top, targets: {} });
    await ask();
    await proxy.close();
    expect(await panelOf(await startProxy(config))).toContain(
      'This month, before the start: $0.00 estimated; attempts with unpriced usage: 1',
    );
  });

  it('claims only this run where there is no ledger', async () => {
    const { proxy, ask } = await startPriced({ a: answers('Hi') }, { top: { ...top, ledger: undefined } });
    await ask();
    expect(await panelOf(proxy)).toEqual(
      expect.arrayContaining(['Spent since the start: $0.10', 'Spent by web: $0.10 since the start']),
    );
  });
});
