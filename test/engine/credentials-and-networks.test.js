import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { connect, createServer as createTcpServer } from 'node:net';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { eventually, findProgram, scratchFolder } from '../support/process.js';
import { startChain, startProxy } from '../support/proxy.js';
import { answers, completion, rejectsKey, sendJson } from '../support/upstream.js';

const accepts = (isGood) => (call, response) =>
  (isGood(call.key) ? answers(call.key) : rejectsKey)(call, response);
const withSource = (source, script) =>
  startChain({ a: script }, { providers: { a: { keys: undefined, ...source } } });
const node = (code, ...args) => [process.execPath, '-e', code, ...args];

describe('keys that expire', () => {
  test('a key_file is read again ahead of time', async () => {
    const key_file = join(scratchFolder(), 'key');
    writeFileSync(key_file, '\ufefffirst\r\n');
    const { proxy } = await withSource(
      { key_file, key_refresh: '50ms' },
      accepts(() => true),
    );
    expect((await proxy.chat()).text).toBe('first');
    writeFileSync(key_file, 'second');
    await eventually(async () => expect((await proxy.chat()).text).toBe('second'));
  });

  test('a token is replaced before the expiry that it states', async () => {
    const mint = node(
      'console.log("eyJ." + Buffer.from(JSON.stringify({ exp: Date.now() / 1000 + 2 })).toString("base64url") + ".s")',
    );
    const { proxy } = await withSource(
      { key_command: mint },
      accepts(() => true),
    );
    const first = (await proxy.chat()).text;
    await eventually(async () => expect((await proxy.chat()).text).not.toBe(first));
  });

  test('a 401 runs the key_command once for all the requests that met it', async () => {
    const runs = join(scratchFolder(), 'runs');
    const counts = node(
      'fs.appendFileSync(process.argv[1], "x"); console.log("key-" + fs.readFileSync(process.argv[1]))',
      runs,
    );
    const { proxy } = await withSource(
      { key_command: counts },
      accepts((key) => key !== 'key-x'),
    );
    const replies = await Promise.all(Array.from({ length: 10 }, () => proxy.chat()));
    expect([new Set(replies.map(({ text }) => text)), readFileSync(runs, 'utf8')]).toEqual([
      new Set(['key-xx']),
      'xx',
    ]);
  });

  test('a fresh key that is refused too ends the request', async () => {
    const { proxy, a } = await withSource({ key_command: node('console.log(Math.random())') }, rejectsKey);
    expect([(await proxy.chat()).status, a.calls.length]).toEqual([502, 2]);
  });

  test.each([
    [{ key_command: node('console.error("hush"); process.exit(3)') }, /exited with status 3\.$/],
    [{ key_command: node('setInterval(() => {}, 1000)'), key_timeout: '200ms' }, /took over 200 ms/],
    [{ key_command: node('console.log("Please log in")') }, /keys alone/],
    [{ key_command: ['no-such-program'] }, /cannot be run/],
    [{ key_file: 'no-such-file' }, /cannot be read/],
  ])('a source that gives no key stops the start, and says why', async (source, why) => {
    await expect(withSource(source, rejectsKey)).rejects.toThrow(why);
  });
});

async function listening(server) {
  const sockets = [];
  server.on('connection', (socket) => sockets.push(socket.on('error', () => {})));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return server.address().port;
}

const proxyTo = (provider, { route, env } = {}) =>
  startProxy(
    {
      providers: { a: { type: 'openai', ...provider } },
      routes: { chat: { targets: ['a/m'], retry: false, ...route } },
    },
    { env: env ?? {} },
  );

test('a handshake that never ends is cut off at timeouts.connect', async () => {
  const port = await listening(createTcpServer());
  const proxy = await proxyTo(
    { base_url: `https://127.0.0.1:${port}` },
    { route: { timeouts: { connect: '100ms' } } },
  );
  expect(await proxy.chat()).toMatchObject({
    status: 504,
    error: { message: expect.stringContaining('timeouts.connect') },
  });
});

test('an http provider is reached through HTTP_PROXY with no tunnel, and its scheme may be left out', async () => {
  const asked = [];
  const forwarder = createServer((request, response) => {
    asked.push(request.url);
    sendJson(response, 200, completion({ number: 1, body: {} }, { content: 'forwarded' }));
  });
  const base_url = `http://127.0.0.1:${await listening(createServer())}/v1`;
  const proxy = await proxyTo(
    { base_url },
    { env: { http_proxy: `127.0.0.1:${await listening(forwarder)}` } },
  );
  expect((await proxy.chat()).text).toBe('forwarded');
  expect(asked).toEqual([`${base_url}/chat/completions`]);
});

test.each(['ftp://127.0.0.1:1', '127.0.0.1:port'])(
  'a proxy variable of %s stops the start',
  async (HTTPS_PROXY) => {
    const starting = proxyTo({ base_url: 'http://127.0.0.1:1' }, { env: { HTTPS_PROXY } });
    await expect(starting).rejects.toThrow('HTTPS_PROXY is not an http, https or socks5 address');
  },
);

describe.skipIf(!findProgram('openssl'))('networks', () => {
  async function privateServer() {
    const folder = scratchFolder();
    const [key, ca] = [join(folder, 'key.pem'), join(folder, 'cert.pem')];
    const subject = ['-subj', '/CN=test', '-addext', 'subjectAltName=DNS:localhost,IP:127.0.0.1'];
    execFileSync(
      'openssl',
      ['req', '-x509', '-newkey', 'rsa:2048', '-noenc', ...subject, '-keyout', key, '-out', ca],
      { stdio: 'ignore' },
    );
    const reply = completion({ number: 1, body: {} }, { content: 'private' });
    const server = createTlsServer({ key: readFileSync(key), cert: readFileSync(ca) }, (_request, response) =>
      sendJson(response, 200, reply),
    );
    return { base_url: `https://127.0.0.1:${await listening(server)}`, ca };
  }

  test("a private certificate fails as tls, until it is the provider's ca", async () => {
    const { base_url, ca } = await privateServer();
    expect((await (await proxyTo({ base_url })).chat()).error.code).toBe('tls');
    expect((await (await proxyTo({ base_url, ca })).chat()).text).toBe('private');
  });

  test('an unrelated ca leaves NODE_EXTRA_CA_CERTS trusted', async () => {
    const [{ base_url, ca: NODE_EXTRA_CA_CERTS }, { ca }] = [await privateServer(), await privateServer()];
    expect((await (await proxyTo({ base_url, ca }, { env: { NODE_EXTRA_CA_CERTS } })).chat()).text).toBe(
      'private',
    );
  });

  test('HTTPS_PROXY is used, unless NO_PROXY names the host', async () => {
    const provider = await privateServer();
    const tunnels = [];
    const tunneller = createServer().on('connect', ({ url }, socket) => {
      tunnels.push(url);
      const onward = connect(url.split(':')[1], '127.0.0.1', () => socket.write('HTTP/1.1 200 OK\r\n\r\n'));
      socket.pipe(onward.on('error', () => {})).pipe(socket);
    });
    const HTTPS_PROXY = `http://127.0.0.1:${await listening(tunneller)}`;
    for (const env of [{ HTTPS_PROXY }, { HTTPS_PROXY, NO_PROXY: '127.0.0.1' }]) {
      expect((await (await proxyTo(provider, { env })).chat()).text).toBe('private');
    }
    expect(tunnels).toEqual([new URL(provider.base_url).host]);
  });
});
