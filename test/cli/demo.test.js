import { exec } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { promisify } from 'node:util';
import Anthropic from '@anthropic-ai/sdk';
import { expect, onTestFinished, test } from 'vitest';
import { eventually, findProgram, startCli } from '../support/process.js';
import { clientOf, HELLO } from '../support/proxy.js';

const ANSWER = 'This is a simulated answer from a simulated provider. No model wrote it.';

async function startDemo(args, options) {
  const running = startCli(['demo', ...args], options);
  const printed = (pattern) =>
    eventually(() => running.output().match(pattern) ?? Promise.reject(new Error(running.output())), 50_000);
  const [, url] = await printed(/(http:\S+)\/status/);
  return { ...running, ...clientOf(url), printed };
}

/** Holds a port for the current test, unless something else holds it already. */
async function occupy(port) {
  const server = createServer().listen(port, '127.0.0.1');
  await once(server, 'listening').catch((error) => expect(error.code).toBe('EADDRINUSE'));
  onTestFinished(() => void server.close());
  return server.address()?.port;
}

test('it shows what the proxy did about each failure, and stays up', { timeout: 60_000 }, async () => {
  const demo = await startDemo(['--port', '0'], { env: { FORCE_COLOR: '1' } });
  await demo.printed(/Ctrl-C/);
  const output = demo.output();
  const [opening, calm, throttled, outage, recovery, ...rest] = output.split('\n\n');

  const [cuts, [slow, summary]] = [rest.slice(0, 4), rest.slice(4)];

  expect(opening).toContain('two simulated providers');
  expect(calm).toMatch(/sim-primary key 1 ok\n.*sim-primary key 2 ok/);
  expect(throttled).toMatch(/key 1 rate_limit → key 2 ok\n *that key cools down for 2 s/);
  expect(outage).toMatch(/overloaded → sim-backup ok\n *breaker open/);
  expect(recovery).toMatch(/ok \(a probe\)\n *breaker closed/);
  for (const cut of cuts) {
    expect(cut).toContain('broke off → sim-backup resumed it');
    expect(cut).toContain(`"${ANSWER}"`);
  }
  expect(slow).toMatch(/sim-primary key . ok\n *degraded after .*\n.*sim-primary skipped → sim-backup ok/);
  expect(output).not.toContain('\u001b');

  const [whole, sent, failed] = summary.match(/\d+/g).map(Number);
  const attempts = (labels) => demo.metric('attempts_total', labels);
  expect([whole, sent]).toEqual([45, 45]);
  expect(await demo.metric('requests_total', { outcome: 'success' })).toBe(whole);
  expect((await attempts()) - (await attempts({ result: 'ok' }))).toBe(failed);

  expect((await fetch(`${demo.url}/status`)).status).toBe(200);
  if (findProgram('curl')) {
    const { stdout } = await promisify(exec)(output.match(/curl .*/)[0], { env: { PATH: process.env.PATH } });
    expect(JSON.parse(stdout).choices[0].message.content).toBe(ANSWER);
  }
  const stream = demo.openai.chat.completions.stream({ model: 'any-name', messages: HELLO });
  expect(await stream.finalContent()).toBe(ANSWER);
  const response = await demo.openai.responses.create({ model: 'any-name', input: 'Hello' });
  expect(response.output_text).toBe(ANSWER);
  const anthropic = new Anthropic({ baseURL: demo.url, apiKey: 'any' });
  const message = await anthropic.messages.create({ model: 'any-name', max_tokens: 100, messages: HELLO });
  expect(message.content).toMatchObject([{ text: ANSWER }]);
  expect((await demo.chat({ messages: [null] })).status).toBe(400);

  demo.child.kill('SIGTERM');
  expect(await demo.exited).toBe(0);
  expect(demo.output()).toBe(output);
});

test('Ctrl-C ends it cleanly in the middle of the show', async () => {
  const demo = await startDemo(['--port', '0']);
  await demo.printed(/#1/);
  demo.child.kill('SIGINT');

  expect(await demo.exited).toBe(0);
  expect(demo.output()).not.toMatch(/Error|✗/);
});

test('it takes a free port when the default one is taken', async () => {
  await occupy(4000);
  const demo = await startDemo([]);

  expect(new URL(demo.url).port).not.toBe('4000');
  expect((await demo.chat()).text).toBe(ANSWER);
});

test('a port that was asked for and is taken is an error', async () => {
  const port = await occupy(0);
  const { exited, output } = startCli(['demo', '--port', String(port)]);

  expect(await exited).toBe(1);
  expect(output()).toBe(
    `Cannot listen on 127.0.0.1:${port}. Something else has that port: choose another with --port.\n`,
  );
});

test('it does not listen beyond loopback unasked', async () => {
  const { exited, output } = startCli(['demo', '--host', '0.0.0.0', '--port', '0']);

  expect(await exited).toBe(1);
  expect(output()).toContain('add --allow-anonymous');
});
