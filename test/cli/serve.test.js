import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { resolveConfig } from '../../src/config/index.js';
import { eventually, scratchFolder, startCli, startServing } from '../support/process.js';
import { readReply } from '../support/proxy.js';
import { answers, beginStream, chunk, DONE, startUpstream, throttles } from '../support/upstream.js';

const configOf = ({ url }, rest) => ({
  providers: { a: { base_url: url, keys: 'one' } },
  routes: { chat: ['a/m'] },
  ...rest,
});
const logged = (proxy, text) => eventually(() => expect(proxy.output()).toContain(text));

/** A provider whose streams stop halfway until `finish` is called. */
async function unhurried() {
  const endings = [];
  const upstream = await startUpstream(async (call, response) => {
    if (!call.body.stream) return answers(`${call.body.model} ${call.key}`)(call, response);
    endings.push(() => response.end(chunk(call, { content: 'done' }, 'stop') + DONE));
    await beginStream(call, response, 'half ');
  });
  return { ...upstream, finish: () => endings.map((end) => end()) };
}

const openStream = (proxy) => proxy.beginChat({ stream: true });

test('with nothing to serve it says what to set', async () => {
  const { exited, output } = startCli(['serve']);
  expect(await exited).toBe(1);
  expect(output()).toContain('OPENAI_API_KEY');
  expect(output()).not.toContain('    at ');
});

/** A proxy that has logged far more than a pipe holds, with no one reading. */
async function startUnread() {
  const model = 'm'.repeat(10_000);
  const proxy = await startServing(
    configOf(await startUpstream(answers('Hi')), { routes: { chat: [`a/${model}`] } }),
  );
  proxy.child.stdout.pause();
  for (let n = 0; n < 100; n++) await (await proxy.beginChat()).text();
  return proxy;
}

test('SIGTERM ends it though nothing reads its log', async () => {
  const { child } = await startUnread();
  child.kill('SIGTERM');
  const [code] = await once(child, 'exit');
  child.stdout.resume();
  expect(code).toBe(0);
});

test('a reader that is behind at SIGTERM still gets every line', async () => {
  const { child, exited, output } = await startUnread();
  child.kill('SIGTERM');
  child.stdout.resume();
  await exited;
  const messages = output()
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line).msg);
  expect(messages.filter((message) => message === 'request')).toHaveLength(100);
  expect(messages.at(-1)).toBe('draining');
});

test('it serves on, and ends, when the reader of its log has gone', async () => {
  const proxy = await startUnread();
  proxy.child.stdout.destroy();
  expect((await fetch(`${proxy.url}/readyz`)).status).toBe(200);
  proxy.child.kill('SIGTERM');
  expect(await proxy.exited).toBe(0);
});

test('a port that is taken is named, with the fix', async () => {
  const upstream = await unhurried();
  const cwd = scratchFolder();
  writeFileSync(join(cwd, 'understudy.yaml'), JSON.stringify(configOf(upstream)));
  const { exited, output } = startCli(['serve', '--port', new URL(upstream.url).port], { cwd });
  expect([await exited, output()]).toEqual([1, expect.stringContaining('--port')]);
});

test('a chain on the command line serves any model name', async () => {
  const [a, b] = [await startUpstream(throttles(60)), await unhurried()];
  const providers = { a: { base_url: a.url }, b: { base_url: b.url, keys: 'two' } };
  const proxy = await startServing({ providers }, { args: ['a/first', 'b/second'] });
  expect((await proxy.chat({ model: 'gpt-anything' })).text).toBe('second two');
});

test('SIGHUP reloads the config and .env; streams go on, and a bad file changes nothing', async () => {
  const upstream = await unhurried();
  const proxy = await startServing(configOf(upstream));
  const running = await openStream(proxy);

  writeFileSync(join(proxy.cwd, '.env'), 'NEW_KEY=two');
  writeFileSync(
    proxy.file,
    JSON.stringify({
      providers: { a: { base_url: upstream.url, keys: '${NEW_KEY}' } },
      routes: { chat: ['a/new'] },
    }),
  );
  proxy.child.kill('SIGHUP');
  await logged(proxy, 'config reloaded');
  writeFileSync(proxy.file, 'routs: {}');
  proxy.child.kill('SIGHUP');
  await logged(proxy, 'Did you mean');

  expect((await proxy.chat()).text).toBe('new two');
  upstream.finish();
  expect(await readReply(running)).toMatchObject({ text: 'half done', finish: 'stop' });
});

test('--watch reloads on a change, and cooldowns carry over', async () => {
  const upstream = await startUpstream(throttles(600));
  const proxy = await startServing(configOf(upstream), { args: ['--watch'] });
  await proxy.chat();
  writeFileSync(proxy.file, JSON.stringify(configOf(upstream, { routes: { renamed: ['a/m'] } })));
  await logged(proxy, 'config reloaded');
  expect([(await proxy.chat({ model: 'renamed' })).status, upstream.calls.length]).toEqual([429, 1]);
});

test('SIGTERM turns /readyz unready, lets a stream finish, and logs it before exiting', async () => {
  const upstream = await unhurried();
  const proxy = await startServing(configOf(upstream));
  const running = await openStream(proxy);
  proxy.child.kill('SIGTERM');
  await eventually(async () => expect((await fetch(`${proxy.url}/readyz`)).status).toBe(503));
  upstream.finish();
  expect((await readReply(running)).text).toBe('half done');
  expect([await proxy.exited, proxy.output()]).toEqual([0, expect.stringContaining('"outcome":"success"')]);
});

test('drain has no limit by default, and yet an upload that stalls does not hold it up for ever', async () => {
  // Longer than the 5 s for which a draining proxy still listens.
  const config = configOf(await unhurried(), { limits: { body_timeout: '7s' } });
  expect(resolveConfig(config, { env: {} }).drainMs).toBe(Infinity);
  const proxy = await startServing(config);
  const socket = connect(new URL(proxy.url).port, '127.0.0.1').on('error', () => {});
  socket.write(
    'POST /v1/chat/completions HTTP/1.1\r\nhost: localhost\r\nexpect: 100-continue\r\ncontent-length: 99\r\n\r\n{',
  );
  await once(socket, 'data');
  proxy.child.kill('SIGTERM');
  await logged(proxy, '"in_flight":1');
  expect(await proxy.exited).toBe(0);
});

test('a stream that outlasts drain ends in an error event', async () => {
  const proxy = await startServing(configOf(await unhurried(), { drain: '200ms' }));
  const running = await openStream(proxy);
  proxy.child.kill('SIGTERM');
  expect(await readReply(running)).toMatchObject({ text: 'half ', error: { code: 'shutting_down' } });
  expect(await proxy.exited).toBe(0);
});

test('/readyz does not care that a provider is down', async () => {
  const upstream = await unhurried();
  const proxy = await startServing(
    configOf(upstream, { defaults: { retry: false, breaker: { failures: 1 } } }),
  );
  upstream.stop();
  expect([(await proxy.chat()).status, (await fetch(`${proxy.url}/readyz`)).status]).toEqual([502, 200]);
});
