import { describe, expect, test } from 'vitest';
import { answers, inOrder, isDown, rejectsKey } from '../../support/upstream.js';
import {
  ADMIN_KEY,
  bearer,
  CLIENT_KEY,
  fingerprintOf,
  LOCKED,
  startWatched,
  TRIPS_AT_ONCE,
} from './support.js';

const fine = answers('Fine.');
const RESET = '/status/reset?route=chat&target=a/a-model';
const CLEAR = `/status/wake?provider=a&key=${fingerprintOf('sk-a-0123456789')}`;
const ENDPOINTS = [
  ['GET', '/status'],
  ['GET', '/status.json'],
  ['POST', RESET],
  ['POST', CLEAR],
];

const statusesAt = ({ url }, headers) =>
  Promise.all(ENDPOINTS.map(async ([method, path]) => (await fetch(url + path, { method, headers })).status));

describe('the admin key', () => {
  test.each([
    ['with clients', LOCKED],
    ['when it is set without clients', { admin_key: ADMIN_KEY }],
  ])('is needed %s', async (_name, top) => {
    const { proxy } = await startWatched({ a: fine }, { top });
    for (const headers of [{}, { accept: 'text/html' }, bearer(CLIENT_KEY), bearer(`${ADMIN_KEY}x`)]) {
      expect(await statusesAt(proxy, headers)).toEqual([401, 401, 401, 401]);
    }
    expect(await statusesAt(proxy, bearer(ADMIN_KEY))).toEqual([200, 200, 200, 200]);
  });

  test('is named by the error when there are clients and it is not set', async () => {
    const { proxy, status } = await startWatched({ a: fine }, { top: { clients: LOCKED.clients } });
    expect(await statusesAt(proxy, bearer(CLIENT_KEY))).toEqual([401, 401, 401, 401]);
    expect((await status()).error.message).toContain('Set `admin_key`');
  });

  test('holds from the reload that sets it', async () => {
    const { proxy, config } = await startWatched({ a: fine });
    expect(await statusesAt(proxy)).toEqual([200, 200, 200, 200]);
    await proxy.reload({ ...config, ...LOCKED });
    expect(await statusesAt(proxy)).toEqual([401, 401, 401, 401]);
  });
});

describe('an operator', () => {
  test.each([
    ['resets a breaker', isDown, 'an operator reset a breaker'],
    ['clears a cooldown', rejectsKey, 'an operator woke a key'],
  ])('%s, and the next request goes there', async (_name, fault, logged) => {
    const { proxy, status } = await startWatched(
      { a: inOrder(fault, fine), b: fine },
      { route: TRIPS_AT_ONCE },
    );
    await proxy.chat();
    expect((await proxy.chat()).headers['x-understudy-provider']).toBe('b');
    const { path } = (await status()).problems[0].action;
    expect(await (await proxy.post(path)).json()).toEqual({ changed: true });
    expect(await (await proxy.post(path)).json()).toEqual({ changed: false });
    expect((await status()).problems).toEqual([]);
    expect((await proxy.chat()).headers['x-understudy-provider']).toBe('a');
    expect(proxy.logs.filter(({ msg }) => msg === logged)).toHaveLength(1);
  });

  test.each([
    ['/status/wake?provider=a', 400],
    ['/status/wake?provider=a&key=00000000', 404],
    ['/status/reset', 400],
    ['/status/reset?route=chat&target=z/z', 404],
  ])('is told that %s names nothing', async (path, code) => {
    const { proxy } = await startWatched({ a: fine });
    expect((await proxy.post(path)).status).toBe(code);
  });
});

describe('another site, though `cors` lists it', () => {
  const origin = 'https://app.example';
  const settings = { route: TRIPS_AT_ONCE, top: { cors: [origin] } };

  test('cannot act', async () => {
    const { proxy, status } = await startWatched({ a: isDown, b: fine }, settings);
    await proxy.chat();
    for (const headers of [{ origin }, { origin: 'null' }, { 'sec-fetch-site': 'same-site' }]) {
      for (const path of [RESET, CLEAR]) expect((await proxy.post(path, '', { headers })).status).toBe(403);
    }
    expect((await fetch(proxy.url + RESET)).status).toBe(404);
    expect((await status()).routes[0].targets[0].state).toBe('breaker_open');
  });

  test.each(['/status', '/status.json'])('cannot read or frame %s', async (path) => {
    const { proxy } = await startWatched({ a: fine }, settings);
    const { headers } = await fetch(proxy.url + path, { headers: { origin } });
    expect(headers.get('access-control-allow-origin')).toBeNull();
    expect(headers.get('content-security-policy')).toMatch(/default-src 'none'.*frame-ancestors 'none'/);
  });
});

test("only the page's own files are served", async () => {
  const { proxy } = await startWatched({ a: fine });
  const statusOf = async (name) => (await fetch(`${proxy.url}/status/${name}`)).status;
  expect(await statusOf('main.js')).toBe(200);
  for (const name of ['guard.js', '..%2Fguard.js']) expect(await statusOf(name)).toBe(404);
});
