import fc from 'fast-check';
import { pino } from 'pino';
import { expect, onTestFinished, test } from 'vitest';
import { resolveConfig } from '../../../src/config/index.js';
import { compact } from '../../../src/core/json/text.js';
import { decode, encode } from '../../../src/features/cache/entry.js';
import { ProxyHost } from '../../../src/proxy.js';
import { clientOf } from '../../support/proxy.js';
import { inOrder, isDown, startUpstream } from '../../support/upstream.js';
import { numbered, skippingClock, verdictOf } from './support.js';

/** Replicas whose shared cache is a Map. */
async function startFleet(script) {
  const { url } = await startUpstream(script);
  const values = new Map();
  const clock = skippingClock();
  const chat = { targets: ['a/model'], retry: false, cache: { ttl: '5m', stale_if_error: '1h' } };
  async function replica() {
    const config = resolveConfig(
      { providers: { a: { type: 'openai', base_url: url } }, routes: { chat } },
      { env: {} },
    );
    const host = await ProxyHost.start(config, { log: pino({ enabled: false }), env: {}, clock });
    const cache = { get: async (key) => values.get(key), set: (key, value) => values.set(key, value) };
    host.state.coordinator = { ...host.state.coordinator, cache };
    onTestFinished(() => host.close());
    return { host, ...clientOf(await host.listen(0, '127.0.0.1')) };
  }
  return { replica, values, clock };
}

test("a replica serves another's answer, fresh or stale", async () => {
  const { replica, clock } = await startFleet(inOrder(numbered, isDown));
  const { raw } = await (await replica()).chat({ stream: true });
  const second = await replica();
  expect(await second.chat({ stream: true })).toMatchObject({
    raw,
    headers: { 'x-understudy-cache': 'hit' },
  });
  expect(second.host.panels().find(({ title }) => title === 'Cache').rows[1].value).toBe(
    '100% from the cache (1 hit)',
  );
  clock.skip(600_000);
  const stale = await (await replica()).chat({ stream: true });
  expect([stale.raw, verdictOf(stale)]).toEqual([raw, 'stale']);
});

test.each([
  ['cut short', (value) => value.subarray(0, -1)],
  ['of another format', (value) => Buffer.from(String(value).replace(/"format":\d+/, '"format":0'))],
  ['empty', () => Buffer.alloc(0)],
])('a shared value that is %s is a miss', async (_name, spoil) => {
  const { replica, values } = await startFleet(numbered);
  await (await replica()).chat();
  for (const [key, value] of values) values.set(key, spoil(value));
  expect((await (await replica()).chat()).text).toBe('Answer number 2.');
});

test('an entry survives being shared', () => {
  const entries = fc.record({
    answer: fc.uint8Array().map(Buffer.from),
    maker: fc.string(),
    madeAt: fc.nat(),
  });
  fc.assert(
    fc.property(entries, (entry) => void expect(decode(encode(entry))).toEqual({ ...entry })),
    { seed: 1 },
  );
});

test('compacting JSON removes its layout and nothing else', () => {
  const awkward = fc.string({ unit: fc.constantFrom('\\', '"', ' ', '\n', 'é') });
  fc.assert(
    fc.property(fc.array(fc.oneof(fc.jsonValue(), awkward)), (value) => {
      expect(compact(JSON.stringify(value, null, '\t '))).toBe(JSON.stringify(value));
    }),
    { seed: 1 },
  );
});
