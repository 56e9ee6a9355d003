import { describe, expect, it } from 'vitest';
import { eventually } from '../../support/process.js';
import { HELLO } from '../../support/proxy.js';
import { answers, hangs } from '../../support/upstream.js';
import { AS_WEB, groupsIn, rowsIn, startPriced } from './support.js';

const BODIES = {
  'chat/completions': { messages: HELLO, max_tokens: 8 },
  responses: { input: 'Hello', max_output_tokens: 8 },
  messages: { messages: HELLO, max_tokens: 8 },
  'messages/count_tokens': { messages: HELLO },
};
const PATHS = ['chat/completions', 'responses', 'messages'];

async function send(proxy, path, body, headers) {
  const reply = await proxy.post(
    `/v1/${path}`,
    { model: 'chat', ...BODIES[path], ...body },
    { headers: { ...AS_WEB.headers, ...headers } },
  );
  return { status: reply.status, text: await reply.text() };
}

describe('the end user', () => {
  const claudeCode = (ids) => ({
    metadata: { user_id: JSON.stringify({ device_id: 'd1', session_id: 's1', ...ids }) },
  });
  const named = (name) => ({ 'x-understudy-user': name });

  it.each([
    ['chat/completions', { user: 'ann' }, {}, 'ann'],
    ['chat/completions', { safety_identifier: 'ann', user: 'old' }, {}, 'ann'],
    ['chat/completions', { user: 'x'.repeat(5000) }, {}, 'x'.repeat(256)],
    ['chat/completions', { user: { id: 7 } }, {}, ''],
    ['chat/completions', { user: 'ann' }, named('bo'), 'bo'],
    ['responses', { safety_identifier: 'ann' }, {}, 'ann'],
    ['responses', { user: "o'brien" }, {}, "o'brien"],
    ['responses', {}, named('José'), 'José'],
    ['messages', {}, named(Buffer.from('José 李').toString('latin1')), 'José 李'],
    ['messages', { metadata: { user_id: 'ann' } }, {}, 'ann'],
    ['messages', claudeCode({ account_uuid: '' }), {}, 'd1'],
    ['messages', claudeCode({ account_uuid: 'a1' }), {}, 'a1'],
    ['messages', claudeCode(), named('bo'), 'bo'],
    ['messages', { metadata: { user_id: 'user_d1_account__session_s1' } }, {}, 'd1'],
  ])('is read from %s, case %#', async (path, body, headers, user) => {
    const { proxy, ledger } = await startPriced(
      { a: answers('Hi') },
      { providers: { a: { endpoints: ['chat'] } } },
    );
    expect((await send(proxy, path, body, headers)).status).toBe(200);
    await proxy.close();
    expect(await groupsIn(ledger, 'user')).toMatchObject([{ names: [user], requests: 1, cost_usd: 0.1 }]);
  });
});

describe.each(PATHS)('a caller of /v1/%s', (path) => {
  it('is billed, streamed or not, until its budget is spent', async () => {
    const web = { budget: { usd: 0.2, per: 'week' } };
    const { proxy, ledger } = await startPriced(
      { a: answers('Hi') },
      { web, providers: { a: { stream_usage: true, endpoints: ['chat'] } } },
    );
    for (const stream of [false, true]) expect((await send(proxy, path, { stream })).status).toBe(200);
    expect(await send(proxy, path)).toEqual({
      status: 429,
      text: expect.stringContaining('has spent $0.20'),
    });
    await proxy.close();
    const billed = { prompt_tokens: 12, completion_tokens: 8, estimated: 0, cost_usd: 0.1, counted: 1 };
    expect(rowsIn(ledger)).toMatchObject([billed, billed]);
  });

  it('has its own token limit estimated while it is in flight', async () => {
    const { proxy, a } = await startPriced({ a: hangs }, { web: { budget: { usd: 2, per: 'day' } } });
    const limit = Object.keys(BODIES[path])[1];
    for (const [at, tokens] of [8, 8, 500].entries()) {
      send(proxy, path, { [limit]: tokens }).catch(() => {});
      await eventually(() => expect(a.calls).toHaveLength(at + 1));
    }
    expect(await send(proxy, path)).toEqual({
      status: 429,
      text: expect.stringContaining('calls in flight'),
    });
  });
});

it('counts tokens for a client that is out of budget and of tpm, since that is free', async () => {
  const { proxy } = await startPriced(
    { a: answers('Hi') },
    { web: { tpm: 20, budget: { usd: 0.1, per: 'day' } } },
  );
  await send(proxy, 'messages');
  expect((await send(proxy, 'messages/count_tokens')).status).toBe(200);
  expect(await proxy.metric('budget_spent_usd')).toBeCloseTo(0.1);
});
