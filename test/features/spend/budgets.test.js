import OpenAI from 'openai';
import { describe, expect, it } from 'vitest';
import { eventually } from '../../support/process.js';
import { HELLO, startProxy } from '../../support/proxy.js';
import { answers, isDown } from '../../support/upstream.js';
import { AS_WEB, clockAt, startPriced, WEB } from './support.js';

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
      { label: 'Spent since the start', value: '$0.10' },
      { label: 'Of that, on recovery', value: '$0.00' },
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
