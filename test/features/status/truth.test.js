// The verdict says what callers get.
import { expect, test } from 'vitest';
import { eventually } from '../../support/process.js';
import { answers, hangs, inOrder, isDown } from '../../support/upstream.js';
import { ADMIN_KEY, bearer, CLIENT_KEY, LOCKED, startWatched, TRIPS_AT_ONCE } from './support.js';

const fine = answers('Fine.');
const post = (proxy, path) => fetch(proxy.url + path, { method: 'POST' });

test('callers who wait unanswered, and then give up, are a failure', async () => {
  const { proxy, a, status, pass } = await startWatched({ a: hangs });
  const leave = new AbortController();
  const calls = Array.from({ length: 5 }, () => proxy.chat({}, { signal: leave.signal }).catch(() => {}));
  await eventually(() => expect(a.calls).toHaveLength(5));
  pass(15_000);
  leave.abort();
  await Promise.all(calls);
  await eventually(async () =>
    expect(await status()).toMatchObject({ status: 'failing', last_minute: { abandoned: 5 } }),
  );
});

test('a refused reload is a problem until one succeeds', async () => {
  const { proxy, config, status } = await startWatched({ a: fine }, { top: LOCKED });
  const problems = async () => (await status(bearer(ADMIN_KEY))).problems.map(({ title }) => title);
  await expect(proxy.reload({ ...config, clients: undefined })).rejects.toThrow();
  expect(await problems()).toEqual(['The new config was refused']);
  await proxy.reload(config);
  expect(await problems()).toEqual([]);
});

test('the target that really serves is the one named', async () => {
  const { proxy, status } = await startWatched(
    { a: isDown, b: fine, c: fine },
    { route: TRIPS_AT_ONCE, targets: { b: { capabilities: { tools: false } } } },
  );
  await proxy.chat({ tools: [{ type: 'function', function: { name: 'f' } }] });
  expect((await status()).routes[0].serving).toEqual(['c/c-model']);
});

test('a fallback that was down and has not been needed since is untested', async () => {
  const { proxy, status, pass } = await startWatched(
    { a: inOrder(isDown, fine), b: isDown },
    { route: TRIPS_AT_ONCE },
  );
  await proxy.chat();
  pass(200_000);
  await proxy.chat();
  expect(await status()).toMatchObject({
    status: 'ok',
    routes: [{ targets: [{ state: 'ready' }, { state: 'untested' }] }],
  });
});

test('a wrong key and an unknown path are listed as rejected', async () => {
  const { proxy, status } = await startWatched({ a: fine }, { top: LOCKED });
  await proxy.chat();
  await proxy.post('/v1/nothing', {}, { headers: bearer(CLIENT_KEY) });
  expect((await status(bearer(ADMIN_KEY))).requests.map(({ error }) => error.status)).toEqual([404, 401]);
});

test('a degraded target is told with its usual, its present and its stand-in', async () => {
  let waitMs = 150;
  const a = (call, response) => {
    pass(waitMs);
    return fine(call, response);
  };
  const { proxy, status, pass } = await startWatched({ a, b: fine });
  const server = async () => (await proxy.chat({ stream: true })).headers['x-understudy-provider'];
  for (let call = 0; call < 10; call++) await server();
  waitMs = 8000;
  await eventually(async () => expect(await server()).toBe('b'));
  const { status: verdict, problems, routes } = await status();
  expect([verdict, routes[0].targets[0].degradation]).toEqual([
    'degraded',
    { symptom: 'first_token', usual: 150, current: 8000 },
  ]);
  expect(problems[0].response).toMatch(/8(\.0)? s.*150 ms.*b\/b-model/);
  expect(await proxy.metric('degraded', { provider: 'a' })).toBe(1);
});

test.each(['provider=a', 'target=a%2Fa-model'])(
  'a pause with %s moves traffic until it is resumed',
  async (query) => {
    const { proxy, status } = await startWatched({ a: fine, b: fine });
    const server = async () => (await proxy.chat()).headers['x-understudy-provider'];
    await post(proxy, `/status/pause?${query}`);
    expect([await server(), (await status()).status]).toEqual(['b', 'ok']);
    await post(proxy, `/status/resume?${query}`);
    expect(await server()).toBe('a');
  },
);
