import { expect, test } from 'vitest';
import { lineOf } from '../../src/cli/status.js';
import { scratchLedger } from '../features/spend/support.js';
import { CLAUDE, GPT, gptAnswers, startReadme } from '../features/status/readme.js';
import { ADMIN_KEY } from '../features/status/support.js';
import { eventually, freePort, startCli } from '../support/process.js';
import { beginStream, hangs, isDown, refuses, throttles } from '../support/upstream.js';

async function status(args, env) {
  const { exited, output } = startCli(['status', ...args], { env: { TZ: 'UTC', ...env } });
  return { code: await exited, output: output() };
}

test('--line finds the proxy by UNDERSTUDY_URL, and says who serves, why, until when and at what cost', async () => {
  const { proxy, vendors, ask } = await startReadme((config) =>
    Object.assign(config, { ledger: scratchLedger() }),
  );
  vendors.openai = throttles(1800);
  await ask();
  const { code, output } = await status(['--line'], { UNDERSTUDY_URL: `${proxy.url}/v1` });
  expect(code).toBe(0);
  expect(output).toMatch(
    new RegExp(`^${CLAUDE} in place of ${GPT} \\(rate limit, until 00:30\\) · .*\\$0\\.\\d+\\n$`),
  );
});

test('the line follows an outage from its start to its end', async () => {
  const { vendors, ask, askTimes, pass, leaveWaiting, status } = await startReadme();
  const line = async () => lineOf(await status());
  expect(await line()).toBe('openai/gpt-* (untested)');
  await ask();
  expect(await line()).toBe(GPT);
  vendors.openai = isDown;
  await askTimes(5);
  expect(await line()).toBe(`${CLAUDE} in place of ${GPT} (overloaded, next probe in 30 s)`);
  vendors.anthropic = isDown;
  await askTimes(5);
  expect(await line()).toMatch(`No target is serving: ${GPT} (overloaded`);
  vendors.openai = gptAnswers;
  pass(600_000);
  await ask();
  expect(await line()).toBe(GPT);
  vendors.openai = hangs;
  await leaveWaiting(1);
  pass(45_000);
  expect(await line()).toBe(`${GPT} · 1 request has waited 45 s for ${GPT}`);
});

test('the line names a target from its first token, and not only when its stream has ended', async () => {
  const { vendors, ask, status } = await startReadme();
  vendors.openai = (call, response) => beginStream(call, response, 'A long answer ');
  ask({ stream: true }).catch(() => {});
  await eventually(async () => expect(lineOf(await status())).toBe(GPT));
});

test('it prints what the page knows, with nothing that a terminal would act on', async () => {
  const { proxy, vendors, askTimes } = await startReadme((config) =>
    Object.assign(config, { admin_key: ADMIN_KEY }),
  );
  vendors.openai = refuses(503, 'Down\u001b[2J for now.');
  await askTimes(6);
  const { code, output } = await status(['--url', proxy.url, '--key', ADMIN_KEY]);
  expect(code).toBe(0);
  for (const text of [
    'despite faults',
    `${GPT} is down on route gpt-*`,
    'Next probe in 30 s',
    'Serving · 6 of 6 answers',
  ])
    expect(output).toContain(text);
  expect(output).not.toContain('\u001b');
  expect(await status(['--url', proxy.url])).toEqual({
    code: 1,
    output: expect.stringContaining('Give it with --key'),
  });
});

test('a proxy that is not there is an error, and for a status bar a line', async () => {
  const url = `http://127.0.0.1:${await freePort()}`;
  expect(await status(['--url', url])).toEqual({
    code: 1,
    output: expect.stringContaining(`Cannot ask the proxy at ${url}`),
  });
  expect(await status(['--line', '--url', url])).toEqual({
    code: 0,
    output: expect.stringMatching(/^No status\. .*\n$/),
  });
});

test('it loads none of the libraries that serving needs', async () => {
  const { proxy } = await startReadme();
  const { output } = await status(['--line', '--url', proxy.url], { NODE_DEBUG: 'esm' });
  expect(output).toContain('node_modules/commander');
  expect(output).not.toMatch(/node_modules\/(?:zod|yaml|undici|hono|pino|prom-client)\//);
});
