import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readAnswer } from '../../../src/features/recorder/said.js';
import { eventually } from '../../support/process.js';
import {
  answers,
  beginStream,
  breaksAfter,
  chunk,
  DONE,
  filler,
  inOrder,
  isDown,
  refuses,
  sse,
} from '../../support/upstream.js';
import { asking, idOf, recordsIn, startRecording } from './support.js';

const streams =
  (deltas, finish = 'stop') =>
  (call, response) => {
    beginStream(call, response);
    response.end(deltas.map((delta) => chunk(call, delta)).join('') + chunk(call, {}, finish) + DONE);
  };

test.each([false, true])(
  'records the exact body, the attempts and the answer (stream: %s)',
  async (stream) => {
    const { proxy, recorded, path } = await startRecording({ a: isDown, b: answers('Hello there.') });
    const body = `{"model": "chat",\n "seed":9007199254740993,"stream":${stream},"messages":[{"role":"user","content":"é"}]}`;
    const headers = { 'x-understudy-pin': '0', cookie: 'private' };
    const response = await proxy.post('/v1/chat/completions', body, { headers });
    await response.text();
    const [record, ...others] = await recorded();
    expect(record).toMatchObject({
      format: 1,
      id: response.headers.get('x-request-id'),
      route: 'chat',
      outcome: 'success',
      body,
      attempts: [
        { target: 'a/a-model', result: 'overloaded', status: 503, message: 'The service is unavailable.' },
        { target: 'b/b-model', result: 'ok' },
      ],
      answer: { text: 'Hello there.', finish: 'stop' },
    });
    expect([record.headers, others]).toEqual([{ 'x-understudy-pin': '0' }, []]);
    expect(statSync(path).mode & 0o777).toBe(0o600);
  },
);

test('records only what failed, or had a failed attempt, when told to', async () => {
  const a = inOrder(answers('Fine.'), isDown, breaksAfter('Half'));
  const { proxy, recorded } = await startRecording(
    { a, b: answers('Saved.') },
    { recorder: { record: 'failures' } },
  );
  for (const _ of [1, 2, 3]) await proxy.chat({ stream: true });
  expect(await recorded()).toMatchObject([
    { outcome: 'success', answer: { text: 'Saved.' } },
    { outcome: 'failed', answer: { text: 'Half' }, error: { code: 'connection' } },
  ]);
});

test('removes every key, however it is spelled or split', async () => {
  const keys = ['sk-a-0123456789', 'sk-b-0123456789', 'client/key+0123456789', 'admin-key-0123456789'];
  const all = keys.join(' ');
  const { proxy, recorded, path } = await startRecording(
    { a: refuses(500, `Failed on ${all}`), b: streams([...all].map((content) => ({ content }))) },
    { top: { clients: { web: { key: keys[2] } }, admin_key: keys[3] } },
  );
  const content = `${all} ${encodeURIComponent(keys[2])} client\\/key\\u002B0123456789`;
  const body = `{"model":"chat","stream":true,"messages":[{"role":"user","content":"${content}"}]}`;
  const headers = { authorization: `Bearer ${keys[2]}`, 'x-session-id': keys[3] };
  await (await proxy.post('/v1/chat/completions', body, { headers })).text();
  const [record] = await recorded();
  expect(readFileSync(path, 'utf8')).not.toContain('0123456789');
  expect(JSON.parse(record.body).messages[0].content).toBe(Array(6).fill('[redacted]').join(' '));
  expect(record.answer.text).toBe(Array(4).fill('[redacted]').join(' '));
});

test("removes a key that a reload replaced, and an anonymous caller's token", async () => {
  const { proxy, recorded, config } = await startRecording({ a: answers('Hi.') });
  config.providers.a.keys = ['sk-new-0123456789'];
  await proxy.reload(config);
  const headers = { authorization: 'Bearer sk-own-0123456789' };
  await proxy.chat(asking('sk-a-0123456789 sk-new-0123456789 sk-own-0123456789'), { headers });
  expect((await recorded())[0].body).toContain('"[redacted] [redacted] [redacted]"');
});

test('caps a long answer, which the caller still gets whole', async () => {
  const text = filler(3_000_000);
  const { proxy, recorded } = await startRecording({ a: answers(text) });
  expect((await proxy.chat()).text).toHaveLength(text.length);
  const [{ answer }] = await recorded();
  expect([answer.text.length, answer.finish, answer.truncated]).toEqual([65_532, 'stop', true]);
});

test('joins the pieces of tool calls', async () => {
  const pieces = [{ name: 'find', arguments: '{"q"' }, { arguments: ':1}' }];
  const a = streams(
    pieces.map((piece) => ({ tool_calls: [{ index: 0, id: 'c', function: piece }] })),
    'tool_calls',
  );
  const { proxy, recorded } = await startRecording({ a });
  await proxy.chat({ stream: true });
  expect((await recorded())[0].answer.tool_calls).toEqual([{ name: 'find', arguments: '{"q":1}' }]);
});

test('reads Responses and embeddings, and is not thrown by a reply of any shape', () => {
  const output = [{ type: 'message', content: [{ type: 'output_text', text: 'Hi.' }] }];
  const events = [
    { type: 'response.output_text.delta', delta: 'Hi.' },
    { type: 'response.completed', response: { status: 'completed', output } },
  ];
  expect(readAnswer('responses', true, events.map(sse).join(''))).toMatchObject({
    text: 'Hi.',
    finish: 'completed',
  });
  expect(readAnswer('embeddings', false, '{"data":[{},{}]}').text).toBe('(2 embeddings)');
  const key = fc.constantFrom(
    'choices',
    'message',
    'delta',
    'content',
    'tool_calls',
    'function',
    'index',
    'output',
  );
  const shaped = (part) => ({ choices: [{ delta: part }, part], output: [part], ...part });
  fc.assert(
    fc.property(fc.constantFrom('chat', 'responses'), fc.object({ key }), (endpoint, part) => {
      expect(readAnswer(endpoint, true, sse(shaped(part))).text).toBeTypeOf('string');
    }),
    { seed: 1, numRuns: 300 },
  );
});

test('rotates within max_size and max_files, and keeps the latest in order', async () => {
  const recorder = { max_size: '2KB', max_files: 3 };
  const { proxy, folder, path } = await startRecording({ a: answers('Hi.') }, { recorder });
  const ids = [];
  for (let n = 0; n < 20; n++) ids.push(idOf(await proxy.chat()));
  ids.push(idOf(await proxy.chat(asking('x'.repeat(5000)))));
  await proxy.close();
  const files = [`${path}.2`, `${path}.1`, path];
  expect(readdirSync(folder)).toHaveLength(3);
  for (const file of files) expect(statSync(file).size).toBeLessThanOrEqual(2048);
  const records = files.flatMap(recordsIn);
  expect(records.map(({ id }) => id)).toEqual(ids.slice(-records.length));
  expect(records.at(-1)).not.toHaveProperty('body');
});

test('starts a new line after a torn one, and makes an old file private', async () => {
  const { proxy, path } = await startRecording({ a: answers('Hi.') });
  writeFileSync(path, '{"format":1,"id":"req_torn', { mode: 0o644 });
  const id = idOf(await proxy.chat());
  await proxy.close();
  expect(JSON.parse(readFileSync(path, 'utf8').split('\n')[1]).id).toBe(id);
  expect(statSync(path).mode & 0o777).toBe(0o600);
});

test('follows reloads', async () => {
  const { proxy, config, folder, path } = await startRecording({ a: answers('Hi.') });
  const moved = join(folder, 'new', 'moved.jsonl');
  await proxy.chat();
  await eventually(() => recordsIn(path));
  await proxy.reload({ ...config, recorder: undefined });
  await proxy.chat();
  await proxy.reload({ ...config, recorder: moved });
  const id = idOf(await proxy.chat());
  await proxy.close();
  expect([recordsIn(path).length, recordsIn(moved)]).toMatchObject([1, [{ id }]]);
});

test('records an answer from the cache', async () => {
  const { proxy, recorded } = await startRecording({ a: answers('Hi.') }, { route: { cache: {} } });
  for (const _ of [1, 2]) await proxy.chat({ stream: true });
  const [first, second] = await recorded();
  expect(second).toMatchObject({ cache: 'hit', attempts: [], body: first.body, answer: { text: 'Hi.' } });
});
