import { describe, expect, it } from 'vitest';
import { eventually } from '../../support/process.js';
import { ADMIN_KEY, HELLO } from '../../support/proxy.js';
import { goesOn } from '../../support/rest.js';
import {
  answers,
  beginStream,
  breaksAfter,
  hangs,
  inOrder,
  isDown,
  refuses,
} from '../../support/upstream.js';
import { AS_WEB, groupsIn, PRICE, rowsIn, startPriced } from './support.js';

const endings = (ledger) =>
  rowsIn(ledger).map(({ provider, result, purpose }) => `${provider} ${result} ${purpose}`);

/** A stream that has begun, and that its provider never ends. */
async function midStream() {
  const chain = await startPriced({ a: (call, response) => beginStream(call, response, 'Once upon ') });
  const body = { model: 'chat', messages: HELLO, stream: true };
  return { ...chain, reply: await chain.proxy.post('/v1/chat/completions', body, AS_WEB) };
}

describe('the ledger', () => {
  it('keeps a row for an attempt, with no prompt and no key', async () => {
    const usage = {
      prompt_tokens: 100,
      completion_tokens: 20,
      prompt_tokens_details: { cached_tokens: 60, cache_write_tokens: 10 },
      completion_tokens_details: { reasoning_tokens: 5 },
    };
    const targets = { a: { price: { input: 10, cached_input: 1, output: 100 } } };
    const { proxy, ask, ledger } = await startPriced({ a: answers('Hi', { usage }) }, { targets });
    const reply = await ask({}, { 'x-session-id': 'talk-1' });
    await proxy.close();
    expect(rowsIn(ledger)).toEqual([
      {
        at: expect.closeTo(Date.now(), -5),
        request: reply.headers['x-request-id'],
        client: 'web',
        session: 'talk-1',
        route: 'chat',
        provider: 'a',
        model: 'a-model',
        key_fingerprint: expect.stringMatching(/^[0-9a-f]{8}$/),
        result: 'ok',
        purpose: 'answer',
        counted: 1,
        prompt_tokens: 100,
        completion_tokens: 20,
        cached_tokens: 60,
        cache_write_tokens: 10,
        reasoning_tokens: 5,
        estimated: 0,
        price_estimated: 0,
        unpriced: null,
        saved: 0,
        user: null,
        cost_usd: expect.closeTo((40 * 10 + 60 + 20 * 100) / 1e6, 12),
      },
    ]);
  });

  it('equals what the providers billed, and the metrics, after faults and rescues', async () => {
    const billed = { a: 0, b: 0 };
    const billing = (name, finish) => (call, response) => {
      const usage = { prompt_tokens: 10 + call.number, completion_tokens: 3 * call.number };
      billed[name] += usage.prompt_tokens + usage.completion_tokens;
      return goesOn(`Part ${call.number} of a long answer. `, (text) => answers(text, { usage, finish }))(
        call,
        response,
      );
    };
    const turns = [billing('a', 'stop'), isDown, billing('a', 'length'), refuses(404, 'No such model.')];
    const { proxy, ask, ledger } = await startPriced(
      { a: (call, response) => turns[call.number % 4](call, response), b: billing('b', 'stop') },
      { route: { continuation: 2 }, providers: { a: { stream_usage: true }, b: { stream_usage: true } } },
    );
    for (let n = 0; n < 24; n++) expect((await ask({ stream: n % 3 === 0 })).finish).toBe('stop');
    const cost = await proxy.metric('cost_usd_total', { client: 'web' });
    const recovery = await proxy.metric('cost_usd_total', { purpose: 'recovery' });
    const attempts = await proxy.metric('attempts_total');
    await proxy.close();

    const byModel = await groupsIn(ledger, 'model');
    const tokens = byModel.map((group) => [group.names[0], group.prompt_tokens + group.completion_tokens]);
    expect(Object.fromEntries(tokens)).toEqual(billed);
    expect(cost).toBeCloseTo(((billed.a + billed.b) * PRICE.input) / 1e6, 9);
    expect(recovery).toBeGreaterThan(0);
    expect(await groupsIn(ledger)).toMatchObject([
      {
        requests: 24,
        attempts,
        cost_usd: expect.closeTo(cost, 9),
        recovery_usd: expect.closeTo(recovery, 9),
      },
    ]);
    expect(rowsIn(ledger)).toHaveLength(attempts);
  });

  it('counts a request once under every grouping, with the model that served it', async () => {
    const { proxy, ask, ledger } = await startPriced({ a: isDown, b: answers('Hi') });
    await ask();
    await proxy.close();
    for (const by of ['client', 'route', 'day', 'session'])
      expect(await groupsIn(ledger, by)).toMatchObject([{ requests: 1, saved: 1, attempts: 4 }]);
    expect(await groupsIn(ledger, 'model')).toMatchObject([
      { names: ['b', 'b-model'], requests: 1, attempts: 1 },
      { names: ['a', 'a-model'], requests: 0, attempts: 3, cost_usd: 0 },
    ]);
  });

  it('counts a request that ends after its last attempt was written', async () => {
    const busy = refuses(503, 'Busy.', { headers: { 'retry-after': '20' } });
    const { proxy, ledger } = await startPriced({ a: busy });
    const caller = new AbortController();
    const asked = proxy.chat({ user: 'ann' }, { ...AS_WEB, signal: caller.signal }).catch(() => {});
    await eventually(() => expect(rowsIn(ledger)).toMatchObject([{ counted: 0 }]));
    caller.abort();
    await asked;
    await eventually(() => expect(rowsIn(ledger)).toMatchObject([{ counted: 1 }]));
    for (const by of ['client', 'session', 'user'])
      expect(await groupsIn(ledger, by)).toMatchObject([{ requests: 1, attempts: 1 }]);
  });

  it('counts a cut stream as recovery, by estimate', async () => {
    const { proxy, ask, ledger } = await startPriced({ a: breaksAfter('Half of an answer ') });
    await ask({ stream: true });
    await proxy.close();
    const [row] = rowsIn(ledger);
    expect(row).toMatchObject({ result: 'connection', purpose: 'recovery', estimated: 1 });
    expect(row.cost_usd).toBeGreaterThan(0);
  });

  it('counts a lost hedge', async () => {
    const { proxy, ask, ledger } = await startPriced(
      { a: hangs, b: answers('Hi') },
      { route: { hedge: '100ms' } },
    );
    await ask({ stream: true });
    await proxy.close();
    expect(endings(ledger)).toContain('a cancelled recovery');
    expect(rowsIn(ledger).map(({ cost_usd }) => cost_usd > 0)).toEqual([true, true]);
  });

  it("counts a summary under its caller's request", async () => {
    const overflow = refuses(
      400,
      "This model's maximum context length is 2000 tokens. However, your messages resulted in 4000 tokens.",
      { code: 'context_length_exceeded' },
    );
    const { proxy, ask, ledger } = await startPriced(
      { a: inOrder(overflow, answers('They talked about the weather.')) },
      { route: { compression: 'summary' } },
    );
    const messages = Array.from({ length: 41 }, (_, n) => ({
      role: n % 2 ? 'assistant' : 'user',
      content: `Turn ${n}. ${'It rained all day in the hills. '.repeat(12)}`,
    }));
    expect((await ask({ messages })).status).toBe(200);
    await proxy.close();
    const rows = rowsIn(ledger);
    expect(new Set(rows.map(({ request }) => request)).size).toBe(1);
    expect(
      rows.filter(({ result, purpose, counted }) => result === 'ok' && purpose === 'recovery' && !counted),
    ).not.toEqual([]);
    expect(await groupsIn(ledger)).toMatchObject([
      { requests: 1, cost_usd: expect.closeTo(0.1 * (rows.length - 1), 9) },
    ]);
  });

  it('does not call it recovery when a caller stops reading', async () => {
    const { ledger, reply } = await midStream();
    await reply.body.cancel();
    await eventually(() => expect(endings(ledger)).toEqual(['a cancelled answer']));
  });

  it('keeps the stream that a shutdown ends', async () => {
    const { proxy, ledger, reply } = await midStream();
    await Promise.all([proxy.close(), reply.text().catch(() => {})]);
    expect(rowsIn(ledger)).toMatchObject([{ counted: 1, estimated: 1 }]);
  });

  it('reports a model with no price as unpriced, and never as free', async () => {
    const { proxy, ask, ledger } = await startPriced({ a: answers('Hi') }, { targets: {} });
    await ask();
    expect(await proxy.metric('unpriced_tokens_total', { model: 'a-model' })).toBe(20);
    expect(await (await fetch(`${proxy.url}/metrics`)).text()).not.toContain('cost_usd_total{');
    await proxy.close();
    expect(rowsIn(ledger)).toMatchObject([{ cost_usd: null }]);
  });

  it('is not needed for the cost metric', async () => {
    const { proxy, ask } = await startPriced({ a: answers('Hi') }, { top: { ledger: undefined } });
    await ask();
    expect(await proxy.metric('cost_usd_total', { purpose: 'answer' })).toBeCloseTo(0.1);
  });
});

describe('the series of spend', () => {
  const seriesIn = async ({ url }) =>
    (
      await (await fetch(`${url}/metrics`, { headers: { authorization: `Bearer ${ADMIN_KEY}` } })).text()
    ).match(/(?<=^understudy_)(cost_usd|unpriced_tokens)_total.*/gm);

  it('start at 0 for what each client can reach, at the start and at a reload', async () => {
    const { proxy, config } = await startPriced({ a: answers('Hi') }, { web: { routes: ['chat'] } });
    const ofWeb = ['answer', 'recovery'].map(
      (purpose) =>
        `cost_usd_total{route="chat",provider="a",model="a-model",client="web",purpose="${purpose}"} 0`,
    );
    expect(await seriesIn(proxy)).toEqual(ofWeb);
    await proxy.reload({
      ...config,
      routes: { ...config.routes, lab: ['a/home-made'] },
      clients: { ...config.clients, lab: { key: 'lab-0123456789', routes: ['lab'] } },
    });
    expect(await seriesIn(proxy)).toEqual([
      ...ofWeb,
      'unpriced_tokens_total{route="lab",provider="a",model="home-made"} 0',
    ]);
  });

  it('are the ones that a call then moves, with no client keys too', async () => {
    const { proxy } = await startPriced({ a: answers('Hi') }, { top: { clients: undefined } });
    const names = async () => (await seriesIn(proxy)).map((line) => line.split(' ')[0]);
    const before = await names();
    for (const model of ['chat', 'a/gpt-4.1', 'a/home-made']) await proxy.chat({ model });
    expect(await names()).toEqual(before);
    expect(await proxy.metric('cost_usd_total', { route: 'direct' })).toBeGreaterThan(0);
  });

  it('start at 0 for 1,000 clients and targets at most, and still count the rest', async () => {
    const clients = Object.fromEntries(
      Array.from({ length: 1100 }, (_, at) => [`c${at}`, { key: `key-${at}` }]),
    );
    const { proxy, ask } = await startPriced({ a: answers('Hi') }, { top: { clients } });
    expect(await seriesIn(proxy)).toHaveLength(2000);
    await ask({}, { authorization: 'Bearer key-1099' });
    expect(await proxy.metric('cost_usd_total', { client: 'c1099' })).toBeCloseTo(0.1);
  });
});
