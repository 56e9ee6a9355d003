import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { keyOf } from '../../src/core/index.js';
import { eventually, freePort, scratchFolder, startCli } from '../support/process.js';
import {
  answers,
  hangs,
  isDown,
  refuses,
  rejectsKey,
  sendJson,
  startUpstream,
  throttles,
} from '../support/upstream.js';

const KEY = 'sk-good-0123456789';
const fine = answers('Hello');

async function providerOf(script, settings) {
  const { url, calls } = await startUpstream(script);
  return [{ type: 'openai', base_url: url, keys: [KEY], ...settings }, calls];
}

async function runDoctor(config, args = []) {
  const cwd = scratchFolder();
  writeFileSync(join(cwd, 'mine.yaml'), JSON.stringify(config));
  const { exited, output } = startCli(['doctor', '--config', 'mine.yaml', ...args], { cwd });
  return { status: await exited, output: output(), cwd };
}

async function examine(config, args = []) {
  const { output, ...rest } = await runDoctor(config, ['--json', ...args]);
  const report = JSON.parse(output);
  return { ...rest, ...report, reasons: report.findings.map(({ reason }) => reason) };
}

test('every key is tried once on every target, with the smallest call', async () => {
  const [a, callsToA] = await providerOf(fine, { keys: [KEY, 'sk-other-0123456789'] });
  const [b, callsToB] = await providerOf(fine, { keys: undefined });
  const { status, ok, findings, warnings } = await examine({
    providers: { a, b },
    routes: { chat: ['a/big', 'b/local'], cheap: ['a/small', 'b/local'] },
  });

  expect({ status, ok, warnings }).toEqual({ status: 0, ok: true, warnings: [] });
  expect(callsToA.map(({ body, key }) => `${body.model} ${key}`).sort()).toEqual(
    ['big', 'small'].flatMap((model) => a.keys.map((key) => `${model} ${key}`)),
  );
  expect(callsToB.map(({ body }) => body)).toEqual([
    { model: 'local', messages: [{ role: 'user', content: 'Hi' }], max_tokens: 1 },
  ]);
  expect(findings).toHaveLength(5);
  expect(findings[1]).toMatchObject({ target: 'a/big', key: keyOf(a.keys[1]).fingerprint, key_number: 2 });
  expect(findings[2]).toMatchObject({ target: 'b/local', routes: ['chat', 'cheap'], key: 'none' });
});

test('each fault has its reason and its advice, and nothing is retried', async () => {
  const scripts = {
    auth: rejectsKey,
    billing: refuses(429, 'You exceeded your current quota.', { code: 'insufficient_quota' }),
    rate_limit: throttles(1),
    overloaded: isDown,
    model_not_found: refuses(404, 'No such model.', { code: 'model_not_found' }),
  };
  const [a, calls] = await providerOf((call, response) => scripts[call.body.model](call, response));
  const gone = { base_url: `http://127.0.0.1:${await freePort()}/v1` };
  const targets = [...Object.keys(scripts).map((model) => `a/${model}`), 'gone/model'];
  const { status, ok, reasons, findings } = await examine({
    providers: { a, gone },
    routes: { chat: targets },
  });

  expect({ status, ok }).toEqual({ status: 1, ok: false });
  expect(reasons).toEqual([...Object.keys(scripts), 'connection']);
  expect(new Set(findings.map(({ advice }) => advice)).size).toBe(6);
  expect(calls).toHaveLength(5);
});

test('a provider that hangs is given up on', async () => {
  const [a] = await providerOf(hangs);
  const { findings } = await examine({ providers: { a }, routes: { chat: ['a/model'] } }, [
    '--timeout',
    '100ms',
  ]);

  expect(findings).toMatchObject([{ reason: 'timeout', message: expect.stringMatching(/after \d+ ms\.$/) }]);
});

test('a dead key is still tried on each model, one call at a time if the provider takes no more', async () => {
  let open = 0;
  let most = 0;
  const slowlyRejects = (call, response) => {
    most = Math.max(most, ++open);
    setTimeout(() => {
      open--;
      rejectsKey(call, response);
    }, 20);
  };
  const [a, calls] = await providerOf(slowlyRejects, { max_concurrent: 1 });
  const { reasons } = await examine({ providers: { a }, routes: { chat: ['a/one', 'a/two', 'a/three'] } });

  expect(reasons).toEqual(['auth', 'auth', 'auth']);
  expect({ calls: calls.length, most }).toEqual({ calls: 3, most: 1 });
});

test('four calls run at once', async () => {
  const held = [];
  const [a] = await providerOf((call, response) =>
    call.number > 4 ? fine(call, response) : held.push([call, response]),
  );
  const done = examine({ providers: { a }, routes: { chat: [...'123456'].map((model) => `a/${model}`) } });
  await eventually(() => expect(held).toHaveLength(4));
  for (const [call, response] of held) fine(call, response);

  expect((await done).reasons).toEqual(Array(6).fill('ok'));
});

test("the table has the provider's words, with no key and no terminal escape", async () => {
  const keys = [KEY, 'sk-dead-0123456789', 'hunter2'];
  const echoes = (call, response) => {
    const split = `${call.key.slice(0, 5)}\u001b[0m${call.key.slice(5)}`;
    const words = `\u001b]0;title\u0007\u001b[2JIncorrect API key\r\nprovided: ${call.key} ${split}\u009b\u202e`;
    (call.key === KEY ? fine : refuses(401, words))(call, response);
  };
  const [a] = await providerOf(echoes, { keys });
  const { status, output } = await runDoctor({ providers: { a }, routes: { chat: ['a/model'] } });
  const [good, dead, short] = keys.map((key) => keyOf(key).fingerprint);

  expect(status).toBe(1);
  expect(output.replace(/ +(\d+ ms|TIME)/g, ' TIME').split('\n')).toEqual([
    'TARGET   KEY          REASON TIME  WHAT TO DO',
    `a/model  #1 ${good}  ok TIME`,
    `a/model  #2 ${dead}  auth TIME  Replace this key.`,
    '  ↳ 401: Incorrect API key provided: [redacted] [redacted]',
    `a/model  #3 ${short}  auth TIME  Replace this key.`,
    '  ↳ 401: Incorrect API key provided: [redacted] [redacted]',
    '',
    'Warning: route chat: every target is on a, so nothing stands in when it is down.',
    '',
    '1 ok, 2 at fault.',
    '',
  ]);
});

test('a model that refuses only the token limit is not at fault', async () => {
  const complaints = [
    'Could not finish the message because max_tokens or model output limit was reached. Please try again with higher max_tokens.',
    "Invalid 'max_output_tokens': integer below minimum value. Expected a value >= 16, but got 1 instead.",
    "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.",
    "Unsupported value: 'temperature' does not support 0.2 with this model.",
  ];
  const [a] = await providerOf((call, response) => refuses(400, complaints[call.body.model])(call, response));
  const { reasons } = await examine({ providers: { a }, routes: { chat: ['a/0', 'a/1', 'a/2', 'a/3'] } });

  expect(reasons).toEqual(['ok', 'ok', 'ok', 'unsupported_parameter']);
});

test('each target gets the kind of call that it serves, on its own wire', async () => {
  const replies = {
    '/v1/embeddings': { data: [{ index: 0, embedding: [0.5] }] },
    '/v1/responses': { id: 'resp_1', output: [] },
    '/v1/messages': { type: 'message', content: [{ type: 'text', text: 'Hi' }], stop_reason: 'max_tokens' },
  };
  const [a, calls] = await providerOf((call, response) => sendJson(response, 200, replies[call.path]));
  const { status } = await examine({
    providers: { a, claude: { ...a, type: 'anthropic' }, newer: { ...a, endpoints: ['responses'] } },
    routes: {
      vectors: ['a/text-embedding-3-small'],
      chat: ['claude/sonnet', 'newer/codex'],
      search: ['a/plain', { provider: 'a', model: 'alike', equivalent_to: 'plain' }],
    },
  });

  expect(status).toBe(0);
  expect(Object.fromEntries(calls.map(({ body, path }) => [body.model, path]))).toEqual({
    'text-embedding-3-small': '/v1/embeddings',
    plain: '/v1/embeddings',
    alike: '/v1/embeddings',
    sonnet: '/v1/messages',
    codex: '/v1/responses',
  });
});

test("a target's params are sent, but its token limit, drills and records are left out", async () => {
  const [a, calls] = await providerOf(fine);
  const target = {
    provider: 'a',
    model: 'model',
    params: { top_p: 0.5, max_tokens: 4000 },
    chaos: { rate: 1 },
  };
  const { status, warnings, cwd } = await examine({
    providers: { a },
    routes: { chat: { targets: [target], cache: { ttl: '1m' } } },
    ledger: 'usage.db',
    recorder: 'calls.jsonl',
  });

  expect(status).toBe(0);
  expect(calls[0].body).toMatchObject({ top_p: 0.5, max_tokens: 1 });
  expect(warnings[0]).toContain('a drill is on');
  expect(readdirSync(cwd)).toEqual(['mine.yaml']);
});

test('a target that names no model is not tried, until the command line names one', async () => {
  const [a, calls] = await providerOf(fine);
  const config = { providers: { a, unrouted: a }, routes: { '*': ['a/*'] } };

  expect(await examine(config)).toMatchObject({ status: 0, reasons: ['not_tried', 'not_tried'] });
  expect((await runDoctor(config)).output).toContain('Nothing was tried');
  expect(calls).toEqual([]);
  expect((await examine(config, ['a/model'])).reasons).toEqual(['ok', 'not_tried']);
});

test('keys from a command are tried, and a source that fails is a fault of its provider alone', async () => {
  const [a, calls] = await providerOf(fine, { keys: undefined });
  const { status, findings } = await examine({
    providers: {
      a: { ...a, key_command: [process.execPath, '-p', `'${KEY}'`] },
      b: { ...a, key_file: 'missing.key' },
    },
    routes: { chat: ['a/model', 'b/model'] },
  });

  expect(status).toBe(1);
  expect(calls.map(({ key }) => key)).toEqual([KEY]);
  expect(findings).toMatchObject([
    { reason: 'ok' },
    { reason: 'no_key', message: expect.stringContaining('ENOENT') },
  ]);
});

test('a bad config or timeout is an error that names the cause', async () => {
  expect(await runDoctor({ routs: {} })).toMatchObject({
    status: 1,
    output: expect.stringContaining('"routes"'),
  });
  expect(await runDoctor({}, ['--timeout', '5'])).toMatchObject({
    status: 1,
    output: expect.stringContaining('Give a duration'),
  });
});
