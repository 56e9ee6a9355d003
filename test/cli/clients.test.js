import { createHash } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { eventually, scratchFolder, startServing } from '../support/process.js';
import { startChain } from '../support/proxy.js';
import { answers, startUpstream } from '../support/upstream.js';
import { check, run } from './support.js';

const hashOf = (key) => `sha256:${createHash('sha256').update(key).digest('hex')}`;
const as = (key) => ({ headers: { authorization: `Bearer ${key}` } });
const statusesOf = (proxy, ...keys) =>
  Promise.all(keys.map(async (key) => (await proxy.chat({}, as(key))).status));

async function serving(top) {
  const { url } = await startUpstream(answers('Hi'));
  const base = {
    providers: { a: { base_url: url }, groq: { enabled: false, key_file: 'absent' } },
    routes: { chat: ['groq/m', 'a/m'] },
  };
  const proxy = await startServing({ ...base, ...top });
  const reload = (next, logged) => {
    writeFileSync(proxy.file, JSON.stringify({ ...base, ...next }));
    proxy.child.kill('SIGHUP');
    return eventually(() => expect(proxy.output()).toContain(logged));
  };
  return { ...proxy, reload };
}

it('takes a new key by its hash, for a client or the admin, and never the hash itself', async () => {
  const [[key, hash], [adminKey, adminHash]] = [1, 2].map(() => run(['key']).stdout.match(/(?<=: +)\S+/g));
  expect(hash).toBe(hashOf(key));
  const proxy = await serving({
    clients: { web: { keys: [hash, 'older'] } },
    admin_key: adminHash.toUpperCase(),
  });
  expect(await statusesOf(proxy, key, 'older', hash, hash.slice(7), adminKey, '')).toEqual([
    200, 200, 401, 401, 401, 401,
  ]);
  const status = async (given) => (await fetch(`${proxy.url}/status.json`, as(given))).status;
  expect(await Promise.all([adminKey, adminHash, key].map(status))).toEqual([200, 401, 401]);
});

it('takes each part of a `key` with a comma, and the whole, which may be one key', async () => {
  const proxy = await serving({
    clients: { web: { key: 'old,new' }, job: { key: `plain, ${hashOf('next')}` } },
  });
  expect(await statusesOf(proxy, 'old', 'new', 'old,new', 'plain', 'next', 'other')).toEqual([
    200, 200, 200, 200, 200, 401,
  ]);
});

it('refuses a key once its last day has ended, with no reload', async () => {
  let now = Date.parse('2031-03-01T23:59:58Z');
  const top = { clients: { temp: { key: 'k', expires: '2031-03-01' } } };
  const { proxy } = await startChain({ a: answers('Hi') }, { top, options: { clock: () => now } });
  expect(await statusesOf(proxy, 'k')).toEqual([200]);
  now += 2000;
  expect(await proxy.chat({}, as('k'))).toMatchObject({
    status: 401,
    error: { code: 'expired_api_key', message: expect.stringContaining('"temp" expired at 2031-03-02') },
  });
});

it('lets no one in once `clients` is empty, and never everyone after a reload', async () => {
  const proxy = await serving({
    clients: { web: { key: 'k' }, gone: { key: 'old', expires: '2020-01-01' } },
  });
  expect(await statusesOf(proxy, 'k', 'old')).toEqual([200, 401]);
  await proxy.reload({}, 'config not reloaded');
  expect(await statusesOf(proxy, 'k', 'any')).toEqual([401, 401]);
  await proxy.reload({ clients: null }, 'config reloaded');
  expect(await statusesOf(proxy, 'k', 'any', '')).toEqual([401, 401, 401]);
});

it.each([{ keys: [] }, { keys: null }, { key: ' ' }, { key: '${NOPE:-}' }, { rpm: 5 }, null])(
  'revokes the last key of a client that is left as %j',
  async (web) => {
    const top = { clients: { web: { key: 'k' }, job: { key: 'j' } } };
    const { proxy, config } = await startChain({ a: answers('Hi') }, { top });
    await proxy.reload({ ...config, drain: '100ms', clients: { web, job: { key: 'j' } } });
    expect(await statusesOf(proxy, 'k', '', 'j')).toEqual([401, 401, 200]);
  },
);

it('warns of a client with no key', () => {
  expect(check('routes: { r: [ollama/m] }\nclients: { a: { keys: [] } }').stdout).toContain('a: has no key');
});

it('revokes what a refused config removes or ends, and grants nothing', async () => {
  const clients = { web: { keys: ['old', 'kept', 'hashed'] }, gone: { key: 'g' }, temp: { key: 't' } };
  const { proxy, config } = await startChain({ a: answers('Hi') }, { top: { clients, admin_key: 'admin' } });
  const next = {
    web: { keys: ['old-2', 'kept', hashOf('hashed')] },
    temp: { key: 't', expires: '2020-01-01' },
  };
  await expect(proxy.reload({ ...config, clients: next, admin_key: 'other', rotues: {} })).rejects.toThrow(
    'rotues',
  );
  expect(await statusesOf(proxy, 'old', 'g', 't', 'old-2', 'kept', 'hashed')).toEqual([
    401, 401, 401, 401, 200, 200,
  ]);
  expect((await fetch(`${proxy.url}/status.json`, as('admin'))).status).toBe(401);
  expect(proxy.logs.find(({ revoked }) => revoked).revoked).toEqual(['web', 'gone', 'temp', 'admin_key']);
});

it('revokes a key that has left `.env`, or a file that is not valid YAML, and none for a blank file', async () => {
  const cwd = scratchFolder();
  const { url } = await startUpstream(answers('Hi'));
  const yaml = (last) =>
    `providers: { a: { base_url: "${url}" } }\nroutes: { chat: [a/m] }\nclients:\n  web:\n    keys:\n      - \${ONE}\n      - \${TWO}\n${last}\n`;
  writeFileSync(join(cwd, '.env'), 'ONE=one\nTWO=two\n');
  writeFileSync(join(cwd, 'understudy.yaml'), yaml('      - three'));
  const proxy = await startServing(undefined, { cwd });
  const refusals = () => proxy.output().split('config not reloaded').length;
  async function after(name, text) {
    const before = refusals();
    writeFileSync(join(cwd, name), text);
    proxy.child.kill('SIGHUP');
    await eventually(() => expect(refusals()).toBe(before + 1));
    return statusesOf(proxy, 'one', 'two', 'three');
  }
  expect(await after('.env', 'TWO=two\n')).toEqual([401, 200, 200]);
  expect(await after('understudy.yaml', '')).toEqual([401, 200, 200]);
  expect(await after('understudy.yaml', yaml('      # - three\ncors: ['))).toEqual([401, 200, 401]);
});

it.each([
  ['a: { key: "sha256:abc" }', '64 hex digits'],
  [`a: { key: "${hashOf('')}" }`, 'the hash of no key'],
  [`a: { key: k }, b: { keys: [j, "${hashOf('k')}"] }`, 'clients.b.keys: the same key as the client "a"'],
  ['a: { key: k, keys: [j] }', 'Keep one'],
  ['a: { key: k, expires: 01/02/2027 }', 'not a date'],
  ['a: { key: k, expires: 2027-02-30 }', 'not a date'],
])('check refuses %s', (clients, cause) => {
  expect(check(`routes: { r: [ollama/m] }\nclients: { ${clients} }`).stderr).toContain(cause);
});
