// No client can fill the proxy for the rest.
import { once } from 'node:events';
import { connect } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { Memory } from '../../src/core/memory.js';
import { Capacity } from '../../src/http/capacity.js';
import { eventually, scratchFolder } from '../support/process.js';
import { ADMIN_KEY, readReply, startChain } from '../support/proxy.js';
import { seededRandom } from '../support/random.js';
import { answers, beginStream, hangs } from '../support/upstream.js';

const keyOf = (name) => `key-of-${name}-0123456789`;
const as = (name) => ({ headers: { authorization: `Bearer ${keyOf(name)}` } });

const SCRIPTS = {
  hang: hangs,
  stream: (call, response) => beginStream(call, response, 'Hi'),
  half: (_call, response) => response.writeHead(200).write('{'.padEnd(9000)),
};
const start = (limits, { busy, providers, top } = {}) =>
  startChain(
    { a: (call, response) => (SCRIPTS[call.body.script] ?? answers('Hi'))(call, response) },
    {
      providers,
      targets: { a: { price: { input: 5000, output: 5000 } } },
      top: {
        limits,
        clients: { busy: { key: keyOf('busy'), ...busy }, quiet: { key: keyOf('quiet') } },
        ...top,
      },
    },
  );
const reaches = (proxy, gauge, value) =>
  eventually(async () => expect(await proxy.metric(gauge)).toBe(value));

/** Sends all but the last bytes of a request. `reply` is the first of what comes back. */
function stall({ url }, declared, sent) {
  const socket = connect(new URL(url).port, '127.0.0.1').on('error', () => {});
  onTestFinished(() => void socket.destroy());
  const head = `host: localhost\r\nauthorization: Bearer ${keyOf('busy')}\r\ncontent-length: ${declared}`;
  socket.write(`POST /v1/chat/completions HTTP/1.1\r\n${head}\r\n\r\n${' '.repeat(sent)}`);
  return { reply: once(socket, 'data').then(String, String) };
}

test("max_buffered: the largest holder's upload gives way, and that holder gets no more", async () => {
  const { proxy } = await start({ max_body: 5000, max_buffered: 10_000 });
  const stalled = [stall(proxy, 5000, 4999), stall(proxy, 5000, 4999)];
  await reaches(proxy, 'buffered_bytes', 9998);
  expect((await proxy.chat({}, as('busy'))).status).toBe(503);
  expect((await proxy.chat({}, as('quiet'))).text).toBe('Hi');
  expect(await Promise.race(stalled.map(({ reply }) => reply))).toMatch(/^HTTP\/1.1 503.*max_buffered/s);
  await reaches(proxy, 'buffered_bytes', 4999);
});

test("max_buffered: a reply that is being read counts as its client's", async () => {
  const { proxy } = await start({ max_body: 4000, max_buffered: 8000 });
  const held = proxy.chat({ script: 'half' }, as('busy'));
  await eventually(async () => expect(await proxy.metric('buffered_bytes')).toBeGreaterThan(9000));
  expect((await proxy.chat({ padding: 'x'.repeat(1000) }, as('quiet'))).text).toBe('Hi');
  expect((await held).error.code).toBe('proxy_overloaded');
  await reaches(proxy, 'buffered_bytes', 0);
});

test('max_in_flight: a queued request gives way before one whose answer has begun', async () => {
  const { proxy, a } = await start({ max_in_flight: 2 }, { providers: { a: { max_concurrent: 1 } } });
  const streaming = await proxy.beginChat({ script: 'stream', stream: true }, as('busy'));
  const queued = proxy.chat({}, as('busy'));
  await reaches(proxy, 'queue_depth', 1);
  expect((await proxy.chat({}, as('busy'))).status).toBe(503);
  const quiet = proxy.chat({}, as('quiet'));
  expect(await queued).toMatchObject({ status: 503, headers: { 'retry-after': '1' } });
  expect(a.calls).toHaveLength(1);
  await streaming.body.cancel();
  expect((await quiet).text).toBe('Hi');
});

test('max_in_flight: a stream that gives way ends in an error', async () => {
  const { proxy } = await start({ max_in_flight: 2 });
  const begin = () => proxy.beginChat({ script: 'stream', stream: true }, as('busy'));
  const [, newer] = [await begin(), await begin()];
  expect((await proxy.chat({}, as('quiet'))).text).toBe('Hi');
  expect(await readReply(newer)).toMatchObject({ finish: undefined, error: { code: 'proxy_overloaded' } });
});

test.each([{ rpm: 1 }, { tpm: 20 }])(
  'a client at its %j is refused before its body is read',
  async (busy) => {
    const { proxy } = await start({}, { busy });
    await proxy.chat({}, as('busy'));
    expect(await stall(proxy, 100, 0).reply).toMatch(/^HTTP\/1.1 429.*retry-after.*client_rate_limit/s);
    expect(await proxy.metric('requests_total', { outcome: 'client_error' })).toBe(1);
  },
);

test('whatever others do, a caller within an equal share is never refused or ended', () => {
  const [places, bytes, callers] = [12, 1200, ['a', 'b', 'c']];
  const random = seededRandom(25);
  const pick = (items) => items[Math.floor(random() * items.length)];
  const capacity = new Capacity(new Memory());
  const heldBy = (name) => capacity.open.members().filter(({ caller }) => caller === name);
  const sum = (requests) => requests.reduce((total, { claim }) => total + claim.bytes, 0);
  const end = (request) => [capacity.leave(request), request.claim.change(-request.claim.bytes)];
  let evictions = 0;

  for (let step = 0; step < 5000; step++) {
    const caller = pick(['a', 'a', ...callers]);
    const own = heldBy(caller);
    const size = Math.ceil(random() * 200);
    if (random() < 0.2 && own.length > 0) end(pick(own));
    else if (random() < 0.5 && own.length > 0) {
      const isOwed = sum(own) + size <= bytes / callers.length;
      expect(pick(own).claim.change(size, bytes) || !isOwed).toBe(true);
    } else {
      const claim = capacity.claim(caller, places);
      expect(Boolean(claim) || own.length >= places / callers.length).toBe(true);
      const giveWay = ({ message }) => {
        evictions++;
        const { requests, bytes: held } = claim.share;
        if (message.includes('max_in_flight')) expect(requests + 1).toBeGreaterThan(places / callers.length);
        else expect(held).toBeGreaterThan(bytes / callers.length);
        claim.change(-claim.bytes);
      };
      if (claim) capacity.enter({ caller, claim, progress: pick([0, 1, 2]), giveWay });
    }
    expect(capacity.open.size).toBeLessThanOrEqual(places);
    expect(capacity.memory.held).toBe(sum(capacity.open.members()));
    expect(capacity.memory.held).toBeLessThanOrEqual(bytes);
  }
  expect(evictions).toBeGreaterThan(50);
});

test.each([undefined, ADMIN_KEY])(
  '/metrics names no client and no budget, but to the admin key %s',
  async (admin_key) => {
    const busy = { budget: { usd: 777, per: 'day' } };
    const ledger = `${scratchFolder()}/usage.db`;
    const { proxy } = await start({}, { busy, top: { admin_key, ledger } });
    for (const name of ['busy', 'quiet']) await proxy.chat({}, as(name));
    for (const init of [undefined, as('busy')]) {
      const text = await (await fetch(`${proxy.url}/metrics`, init)).text();
      expect(text).not.toMatch(/client="|"busy"|"quiet"|budget_usd/);
      expect(text).toMatch(/^understudy_cost_usd_total\{route="chat".*purpose="answer"\} 0\.2/m);
    }
    expect(await proxy.metric('budget_usd', { client: 'busy' })).toBe(admin_key ? 777 : 0);
  },
);
