import { expect, test } from 'vitest';
import { startChain } from '../../support/proxy.js';
import { answers, inOrder, isDown, refuses } from '../../support/upstream.js';
import { conversation, ledger, user } from './histories.js';
import { strict, tokensIn } from './providers.js';

const messages = conversation(40);
const small = strict(3000, answers('Yes.'));

/** The route `chat` on the provider `a`, with its summaries written by `b`. */
async function withSummariser(script, { target, top } = {}) {
  const routes = {
    chat: { targets: ['a/model'], compression: 'summary', summary_route: 'cheap' },
    cheap: { targets: [{ provider: 'b', model: 'model', ...target }], retry: { attempts: 1 } },
  };
  return startChain({ a: small, b: script }, { route: { targets: [] }, top: { routes, ...top } });
}

test.each([false, true])(
  'an overflow is rescued, and the next turn takes one call (stream: %s)',
  async (stream) => {
    const { proxy, a } = await startChain({ a: small }, { route: { compression: 'extractive' } });
    const first = await proxy.chat({ messages, stream });
    const next = await proxy.chat({ messages: conversation(41), stream });
    expect([first.text, next.text, a.calls.length]).toEqual(['Yes.', 'Yes.', 3]);
    expect(tokensIn(a.calls[1])).toBeGreaterThan(2000);
    expect(a.calls[2].body.messages.slice(0, 4)).toEqual(a.calls[1].body.messages.slice(0, 4));
    if (!stream) expect(first.headers['x-understudy-rescues']).toBe('compression');
  },
);

test("what cannot fit goes whole to the next target, and then the provider's error comes back", async () => {
  const { proxy, a, b } = await startChain({ a: small, b: small }, { route: { compression: 'auto' } });
  const huge = [...messages.slice(0, -1), user(ledger(0, 900))];
  const { status, error } = await proxy.chat({ messages: huge });
  expect([status, error.code, a.calls.length]).toEqual([400, 'context_length_exceeded', 1]);
  expect(b.calls.map(({ body }) => body.messages)).toEqual([huge]);
});

test('a 413 that names no size is rescued', async () => {
  const script = inOrder(refuses(413, 'Request entity too large'), answers('Yes.'));
  const { proxy, a } = await startChain({ a: script }, { route: { compression: 'extractive' } });
  expect((await proxy.chat({ messages })).text).toBe('Yes.');
  expect(a.calls[1].text.length).toBeLessThan(a.calls[0].text.length * 0.6);
});

test("pins hold behind a target's system prompt", async () => {
  const targets = { a: { system_prompt: 'Be brief.', context_window: 3000 } };
  const { proxy, a } = await startChain(
    { a: answers('Yes.') },
    { route: { compression: 'extractive' }, targets },
  );
  await proxy.chat({ messages: messages.slice(1) }, { headers: { 'x-understudy-pin': '4' } });
  expect(a.calls[0].body.messages).toContainEqual(user('Check ledger 1.'));
});

test('a route can summarise for itself', async () => {
  const { proxy, a } = await startChain({ a: small }, { route: { compression: 'summary' } });
  expect((await proxy.chat({ messages, stream: true })).text).toBe('Yes.');
  expect(a.calls.at(-1).text).toContain('> summary: Yes.');
  expect(a.calls.filter((call) => tokensIn(call) > 3000)).toHaveLength(1);
});

test('a summary is paid for once by each client', async () => {
  const clients = { one: { key: 'key-of-client-one' }, two: { key: 'key-of-client-two' } };
  const { proxy, b } = await withSummariser(answers('All balance.'), { top: { clients } });
  const paid = [];
  for (const { key } of [clients.one, clients.one, clients.two]) {
    await proxy.chat({ messages }, { headers: { authorization: `Bearer ${key}` } });
    paid.push(b.calls.length);
  }
  expect(paid).toEqual([1, 1, 2]);
});

test.each([{}, { context_window: 2500 }])(
  'a summariser with a small window (%j) gets pieces',
  async (target) => {
    const { proxy, a } = await withSummariser(strict(2500, answers('All balance.')), { target });
    expect((await proxy.chat({ messages })).text).toBe('Yes.');
    expect(a.calls.at(-1).text).toContain('> summary: All balance.');
  },
);

test('a summariser that is down costs no request', async () => {
  const { proxy, a } = await withSummariser(isDown);
  expect((await proxy.chat({ messages })).text).toBe('Yes.');
  expect(a.calls.at(-1).text).toContain('> user: Check ledger');
});
