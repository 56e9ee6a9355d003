// A turn has the keys and limits of any request, and a connection has bounds of its own.
import { once } from 'node:events';
import { expect, test } from 'vitest';
import { monotonicNow } from '../../../src/transport/clock.js';
import { startVendor, VENDORS } from '../../clients/vendors/index.js';
import { PRICE, scratchLedger } from '../../features/spend/support.js';
import { inSeconds, SECRET, sign } from '../../features/tokens/support.js';
import { eventually } from '../../support/process.js';
import { startProxy } from '../../support/proxy.js';
import {
  answers,
  beginStream,
  chunk,
  DONE,
  filler,
  hangs,
  inOrder,
  sendJson,
  startUpstream,
} from '../../support/upstream.js';
import { bearer, connect, startChat } from './client.js';

const [ANA, BEN] = ['ana-key-0123456789', 'ben-key-0123456789'];
const CLIENTS = { ana: { key: ANA }, ben: { key: BEN } };
const MINUTE = 60_000;

async function startWithClock(script, top) {
  let skipped = 0;
  const options = { clock: () => monotonicNow() + skipped };
  const skip = (ms) => {
    skipped += ms;
  };
  return { ...(await startChat({ a: script }, { top, options })), skip };
}

test('a foreign origin and a wrong key are refused at the handshake, as on HTTP', async () => {
  const { proxy } = await startChat({ a: answers('Hi') }, { top: { cors: ['https://ours.example'] } });
  await expect(connect(proxy, { origin: 'https://theirs.example' })).rejects.toMatchObject({
    status: 403,
    error: { code: 'forbidden_origin' },
  });
  await connect(proxy, { origin: 'https://ours.example' });

  const keyed = await startChat({ a: answers('Hi') }, { top: { clients: CLIENTS } });
  await expect(connect(keyed.proxy, bearer('wrong'))).rejects.toMatchObject({ status: 401 });
  expect(keyed.proxy.logs.at(-1)).toMatchObject({ path: '/v1/responses', error: 'invalid_api_key' });
});

test('a key that is revoked, or has expired, ends its connection at the next turn', async () => {
  const expires = new Date(Date.now() + 5 * MINUTE).toISOString();
  const clients = { ...CLIENTS, ben: { key: BEN, expires } };
  const { proxy, config, a, skip } = await startWithClock(answers('Hi'), { clients });
  const [ana, ben] = [await connect(proxy, bearer(ANA)), await connect(proxy, bearer(BEN))];
  await Promise.all([ana.turn(), ben.turn()]);
  await proxy.reload({ ...config, drain: '100ms', clients: { ben: clients.ben } });
  skip(6 * MINUTE);

  expect(await ana.turn()).toMatchObject({ status: 401, error: { code: 'invalid_api_key' } });
  expect(await ben.turn()).toMatchObject({ status: 401, error: { code: 'expired_api_key' } });
  expect([await ana.closed, await ben.closed, a.calls.length]).toEqual([1008, 1008, 2]);
});

test("each turn is charged to its client's budget, and refused once that is spent", async () => {
  const clients = { ...CLIENTS, ana: { key: ANA, budget: { usd: 0.15, per: 'month' } } };
  const { proxy, a } = await startChat(
    { a: answers('Hi') },
    { targets: { a: { price: PRICE } }, top: { clients, ledger: scratchLedger() } },
  );
  const [ana, ben] = [await connect(proxy, bearer(ANA)), await connect(proxy, bearer(BEN))];
  expect([(await ana.turn()).text, (await ana.turn()).text]).toEqual(['Hi', 'Hi']);
  expect(await ana.turn()).toMatchObject({ status: 429, error: { code: 'budget_exceeded' } });
  expect([(await ben.turn()).text, a.calls.length]).toEqual(['Hi', 3]);
});

test('a signed token names the end user of each turn, until it expires', async () => {
  const { proxy, skip } = await startWithClock(answers('Hi'), {
    clients: { app: { jwt: { secret: SECRET } } },
  });
  const client = await connect(proxy, bearer(await sign('ann', { exp: inSeconds(120) })));
  expect((await client.turn({ user: 'eve' })).text).toBe('Hi');
  await eventually(() => expect(proxy.logs.at(-1)).toMatchObject({ client: 'app', user: 'ann' }));
  skip(10 * MINUTE);
  expect([(await client.turn()).status, await client.closed]).toEqual([401, 1008]);
});

test("each turn counts against its client's rate", async () => {
  const { proxy } = await startChat(
    { a: answers('Hi') },
    { top: { clients: { ana: { key: ANA, rpm: 1 } } } },
  );
  const client = await connect(proxy, bearer(ANA));
  await client.turn();
  for (let again = 0; again < 2; again++) {
    expect(await client.turn()).toMatchObject({
      status: 429,
      error: { code: 'client_rate_limit' },
      headers: { 'retry-after': expect.any(String), 'x-request-id': expect.any(String) },
    });
  }
});

test("a guard reads a warm-up's input before that can leave", async () => {
  const guard = await startUpstream(({ text }, response) =>
    sendJson(response, 200, { action: text.includes('secret') ? 'BLOCKED' : 'NONE' }),
  );
  const { proxy, a } = await startChat({ a: answers('Hi') }, { route: { guard: guard.url } });
  const client = await connect(proxy);
  const warmUp = await client.turn({ generate: false, input: 'A secret' });

  expect(await client.after(warmUp)).toMatchObject({ status: 400, error: { code: 'guard_blocked' } });
  expect(a.calls).toEqual([]);
});

test("the handshake's own credential goes with each turn", async () => {
  const a = await startVendor(VENDORS.responses, () => ({ text: 'Hi' }));
  const proxy = await startProxy({
    providers: { a: { ...a.provider, auth: 'caller', keys: undefined } },
    routes: { chat: ['a/gpt-5.5'] },
    clients: CLIENTS,
  });
  const client = await connect(proxy, { ...bearer('sk-own-0123456789'), 'x-understudy-key': ANA });
  await client.after(await client.turn());
  expect(a.calls.map(({ key }) => key)).toEqual(['sk-own-0123456789', 'sk-own-0123456789']);
});

test('max_body bounds a message, and the history that it continues', async () => {
  const { proxy } = await startChat({ a: answers('Hi') }, { top: { limits: { max_body: '10KB' } } });
  const client = await connect(proxy);
  const input = filler(6000);
  expect(await client.after(await client.turn({ input }), { input })).toMatchObject({ status: 413 });
  client.create({ input: input + input });
  expect(await client.closed).toBe(1009);
});

test('too many waiting turns end the connection', async () => {
  const client = await connect((await startChat({ a: hangs })).proxy);
  for (let count = 0; count < 18; count++) client.create();
  expect(await client.read()).toMatchObject({ status: 429, error: { code: 'too_many_queued_turns' } });
  expect(await client.closed).toBe(1008);
});

test("what a connection holds counts against its client's share, and idle ones give way first", async () => {
  const top = { clients: CLIENTS, limits: { max_body: '400KB', max_buffered: '1MB' } };
  const { proxy } = await startChat({ a: answers('Hi') }, { top });
  const input = filler(350_000);
  const holding = async (key, fields) => {
    const client = await connect(proxy, bearer(key));
    return { ...client, first: await client.turn(fields) };
  };
  const ben = await holding(BEN);
  const [first, second] = [await holding(ANA, { input }), await holding(ANA, { input })];
  expect(await proxy.metric('buffered_bytes')).toBeGreaterThan(700_000);

  // Ana holds the most, whether the newcomer is her own or another's.
  const third = await holding(ANA, { input });
  expect([third.first.text, await first.closed]).toEqual(['Hi', 1013]);
  expect((await ben.after(ben.first, { input })).text).toBe('Hi');
  expect([await second.closed, second.inbox]).toEqual([1013, []]);

  for (const { socket } of [ben, third]) socket.close();
  await eventually(async () => expect(await proxy.metric('buffered_bytes')).toBe(0));
});

test('max_buffered bounds the number of connections', async () => {
  const top = { limits: { max_body: '10KB', max_buffered: '80KB' } };
  const { proxy, a } = await startChat({ a: hangs }, { top });
  for (const client of [await connect(proxy), await connect(proxy)]) client.create();
  await eventually(() => expect(a.calls).toHaveLength(2));
  await expect(connect(proxy)).rejects.toMatchObject({ status: 503, error: { code: 'proxy_overloaded' } });
});

test('a message that never ends is counted, and then timed out', async () => {
  const { proxy, skip } = await startWithClock(answers('Hi'));
  const client = await connect(proxy);
  client.socket.send(filler(200_000), { fin: false });
  await eventually(async () => expect(await proxy.metric('buffered_bytes')).toBeGreaterThan(200_000));
  skip(2 * MINUTE);
  expect(await client.read()).toMatchObject({ status: 408 });
});

test('an idle connection is pinged and at last closed, and none outlasts an hour', async () => {
  const { proxy, skip } = await startWithClock(answers('Hi'));
  const idle = await connect(proxy);
  skip(MINUTE);
  await once(idle.socket, 'ping');
  skip(15 * MINUTE);
  expect([await idle.closed, idle.inbox]).toEqual([1000, []]);

  const old = await connect(proxy);
  skip(61 * MINUTE);
  expect(await old.turn()).toMatchObject({ error: { code: 'websocket_connection_limit_reached' } });
});

/** Streams for as long as it is read, and ends once `state.isEnough`. */
const floods = (state) => async (call, response) => {
  await beginStream(call, response, 'Go ');
  for (let count = 0; count < 2000 && !state.isEnough && !response.destroyed; count++) {
    state.wroteAt = performance.now();
    state.count = count;
    await new Promise((sent) => response.write(chunk(call, { content: 'x'.repeat(20_000) }), sent));
  }
  response.end(chunk(call, {}, 'stop') + DONE);
};

test('a client that does not read holds the provider back, and then gets everything', async () => {
  const state = {};
  const { proxy } = await startChat({ a: floods(state) }, { route: { check_answers: false } });
  const client = await connect(proxy);
  client.create();
  client.socket.pause();
  await eventually(() => expect(performance.now() - state.wroteAt).toBeGreaterThan(300));
  expect(state.count).toBeLessThan(1999);

  state.isEnough = true;
  client.socket.resume();
  const { type, text } = await client.read();
  expect([type, text.length]).toEqual(['response.completed', 3 + (state.count + 1) * 20_000]);
}, 30_000);

test('one that never reads is dropped after read_timeout', async () => {
  const settings = { route: { check_answers: false }, top: { limits: { read_timeout: '100ms' } } };
  const { proxy } = await startChat({ a: floods({}) }, settings);
  const client = await connect(proxy);
  client.create();
  client.socket.pause();
  await eventually(() => expect(proxy.logs.at(-1)).toMatchObject({ outcome: 'cancelled' }));
}, 30_000);

test('a drain closes an idle connection at once, and a busy one after its turn', async () => {
  let finish;
  const slow = async (call, response) => {
    finish = () => response.end(chunk(call, { content: 'end' }, 'stop') + DONE);
    await beginStream(call, response, 'To the ');
  };
  const { proxy, a } = await startChat({ a: inOrder(slow, answers('Hi')) }, { top: { drain: '20s' } });
  const [idle, busy] = [await connect(proxy), await connect(proxy)];
  busy.create();
  busy.create();
  await busy.read('response.created');
  const closing = proxy.close();

  expect([await idle.closed, idle.inbox]).toEqual([1001, []]);
  finish();
  expect(await busy.read()).toMatchObject({ type: 'response.completed', text: 'To the end' });
  expect(await busy.read()).toMatchObject({ status: 503, error: { code: 'shutting_down' } });
  expect([await busy.closed, a.calls.length]).toEqual([1001, 1]);
  await closing;
});

test('a turn that outlasts the drain ends in an error', async () => {
  const { proxy } = await startChat({ a: (call, response) => beginStream(call, response, 'Half of ') });
  const client = await connect(proxy);
  client.create();
  await client.read('response.created');
  await proxy.close();
  expect(await client.read()).toMatchObject({ type: 'error', error: { code: 'shutting_down' } });
});
