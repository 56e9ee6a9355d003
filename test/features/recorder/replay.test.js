import { appendFileSync, readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test, vi } from 'vitest';
import { replay } from '../../../src/cli/replay.js';
import { ConfigError } from '../../../src/index.js';
import { freePort, startCli } from '../../support/process.js';
import { startProxy } from '../../support/proxy.js';
import { answers, breaksAfter, inOrder, isDown } from '../../support/upstream.js';
import { recordsIn, startRecording } from './support.js';

const bodyOf = (stream) =>
  `{"model":"chat","seed":9007199254740993,"stream":${stream},"messages":[{"role":"user","content":"Hello"}]}`;

/** Records one request on the route `chat`, and writes a config that also has the route `other`. */
async function recordOne(a, { stream = false } = {}) {
  const setting = await startRecording(
    { a, b: answers('From b.') },
    { route: { targets: ['a/a-model'], cache: {} } },
  );
  const { proxy, config, folder, path } = setting;
  await (
    await proxy.post('/v1/chat/completions', bodyOf(stream), { headers: { 'openai-beta': 'x' } })
  ).text();
  const [{ id }] = await setting.recorded();
  config.routes.other = ['b/b-model'];
  const file = join(folder, 'understudy.yaml');
  writeFileSync(file, JSON.stringify({ ...config, ledger: 'usage.db' }));

  async function run(options, recording = path) {
    const log = vi.spyOn(console, 'log').mockImplementation(() => {});
    try {
      await replay(recording, { id, ...(options?.url === undefined && { config: file }), ...options });
      const output = log.mock.calls.join('\n');
      return options?.json ? JSON.parse(output) : output;
    } finally {
      log.mockRestore();
    }
  }
  return { ...setting, id, file, run };
}

// Written by the first release. Never make it again.
const FORMAT_1 = fileURLToPath(new URL('recording-v1.jsonl', import.meta.url));

test.each([
  ['a fallback', 0, /^attempts +1\. a\/a-model: overloaded .*\n +2\. b\/b-model: ok$/m],
  ['a stream with a tool call', 1, /^tools +weather\(\{"city":"Oslo"\}\) +-$/m],
  ['a failure', 2, /^error +503 overloaded/m],
])('opens %s in a recording of format 1', async (_name, line, shown) => {
  const { id, format, body } = recordsIn(FORMAT_1)[line];
  const { run, a } = await recordOne(answers('Back again.'));
  const output = await run({ id }, FORMAT_1);
  expect(format).toBe(1);
  expect(output).toMatch(shown);
  expect(output).toMatch(/^answer .* Back again\.$/m);
  expect(a.calls[1].body.messages).toEqual(JSON.parse(body).messages);
});

test.each([false, true])('sends the same bytes, and shows both outcomes (stream: %s)', async (stream) => {
  const { run, a, path, folder } = await recordOne(inOrder(isDown, answers('Back again.')), { stream });
  const before = readFileSync(path, 'utf8');
  const output = await run();
  expect(output).toMatch(/^outcome +failed +success$/m);
  expect(output).toMatch(/^attempts +1\. a\/a-model: overloaded +1\. a\/a-model: ok$/m);
  expect(output).toMatch(/^answer +- +Back again\.$/m);
  // The replaying config has a ledger, and so asks a stream for its usage.
  expect(a.calls[1].text.replace(/,"stream_options":\{.*?\}/, '')).toBe(a.calls[0].text);
  expect(a.calls[1].headers['openai-beta']).toBe('x');
  expect(a.calls[1].text).toContain('9007199254740993');
  expect([readFileSync(path, 'utf8'), readdirSync(folder).length]).toEqual([before, 2]);
});

test('replays with a config that has clients', async () => {
  const { run, file, config } = await recordOne(answers('From a.'));
  writeFileSync(file, JSON.stringify({ ...config, clients: { web: { key: 'web-key', routes: ['other'] } } }));
  expect(await run()).toMatch(/^answer +From a\. +From a\.$/m);
});

test('sends it to another route', async () => {
  const { run, id, b } = await recordOne(answers('From a.'));
  expect(await run({ route: 'other', json: true })).toMatchObject({
    id,
    recorded: { model: 'chat', answer: { text: 'From a.' } },
    replayed: { model: 'other', answer: { text: 'From b.' }, attempts: [{ target: 'b/b-model' }] },
  });
  expect(b.calls[0].text).toContain('9007199254740993');
});

test('shows a replayed stream that breaks as failed', async () => {
  const { run } = await recordOne(inOrder(answers('Whole.'), breaksAfter('Half')), { stream: true });
  const { replayed } = await run({ json: true });
  expect(replayed).toMatchObject({
    outcome: 'failed',
    error: { code: 'connection' },
    answer: { text: 'Half' },
  });
});

test('sends it to a running proxy, with a client key and past the cache', async () => {
  const { run, config, a } = await recordOne(answers('Hi.'));
  const key = 'web-key-0123456789';
  const { url } = await startProxy({ ...config, recorder: undefined, clients: { web: { key } } });
  await expect(run({ url })).rejects.toThrow(/--key/);
  for (const address of [url, `${url}/v1/`]) {
    const { replayed } = await run({ url: address, key, json: true });
    expect(replayed).toMatchObject({ outcome: 'success', attempts: [{ target: 'a/a-model', result: 'ok' }] });
  }
  expect(a.calls).toHaveLength(3);
});

test('finds the id in a rotated file, past torn lines', async () => {
  const { run, path, id } = await recordOne(answers('Hi.'));
  renameSync(path, `${path}.2`);
  for (const file of [path, `${path}.1`, `${path}.2`]) appendFileSync(file, `{"format":1,"id":"${id}","bo`);
  expect(await run()).toMatch(/^answer +Hi\. +Hi\.$/m);
});

test('prints no recorded text that a terminal would act on', async () => {
  const text = '\x1b[2J\x9b31m\r\u202eplain';
  const { run } = await recordOne(answers(text));
  const output = await run();
  expect(output.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\u202e]/u);
  expect(output).toContain('\\u001b[2J\\u009b31m\\u000d\\u202eplain');
  expect((await run({ json: true })).recorded.answer.text).toBe(text);
});

test("says what is wrong with a user's mistake, and sends nothing", async () => {
  const { run, path, folder, a } = await recordOne(answers('Hi.'));
  const altered = (name, changes) => {
    writeFileSync(
      join(folder, name),
      JSON.stringify({ ...JSON.parse(readFileSync(path, 'utf8')), ...changes }),
    );
    return join(folder, name);
  };
  const mistakes = [
    [/no such file/, {}, `${path}x`],
    [/cannot be read/, {}, folder],
    [/has the id req_none/, { id: 'req_none' }],
    [/No route is named "nowhere"/, { route: 'nowhere' }],
    [/no such file/, { config: `${path}.yaml` }],
    [/--url must be/, { url: 'nonsense' }],
    [/Cannot send/, { url: `http://127.0.0.1:${await freePort()}` }],
    [/--key is/, { key: 'k' }],
    [/another format/, {}, altered('newer', { format: 2 })],
    [/damaged/, {}, altered('shapeless', { attempts: 1 })],
    [/damaged/, {}, altered('cut', { body: '{"model' })],
    [/max_size/, {}, altered('bodiless', { body: undefined })],
  ];
  for (const [message, ...args] of mistakes) {
    const error = await run(...args).catch((error) => error);
    expect(error).toBeInstanceOf(ConfigError);
    expect(error.message).toMatch(message);
  }
  expect(a.calls).toHaveLength(1);
});

test('the command takes each of its options', async () => {
  const { id, path, file, config } = await recordOne(answers('From a.'));
  const key = 'web-key-0123456789';
  const { url } = await startProxy({ ...config, recorder: undefined, clients: { web: { key } } });
  const command = async (...args) => {
    const { exited, output } = startCli(['replay', path, ...args]);
    return [await exited, output()];
  };
  expect(await command('--id', id, '--route', 'other', '--config', file)).toEqual([
    0,
    expect.stringMatching(/^answer +From a\. +From b\.$/m),
  ]);
  const [, json] = await command('--id', id, '--url', url, '--key', key, '--json');
  expect(JSON.parse(json).replayed.answer.text).toBe('From a.');
  expect(await command()).toEqual([1, expect.stringContaining('--id')]);
  expect(await command('--id', 'req_none')).toEqual([1, expect.stringMatching(/^No whole record.*\n$/)]);
});
