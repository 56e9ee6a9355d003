import { describe, expect, test } from 'vitest';
import { HELLO, startChain } from '../../support/proxy.js';
import { goesOn, requestIn } from '../../support/rest.js';
import {
  answers,
  beginStream,
  breaksAfter,
  chunk,
  DONE,
  inOrder,
  isDown,
  refuses,
} from '../../support/upstream.js';
import { callsTool } from './providers.js';

const SAID = 'The lamps went out at nine, and the street lay ';
const REST = 'dark until dawn.';
const LONG = `${Array.from({ length: 80 }, (_, n) => `Lamp ${n} went out.`).join(' ')} ${SAID}`;
const WHOLE = { text: SAID + REST, finish: 'stop', error: undefined };
const stream = { stream: true };
const route = { resume: true };
const rambles = answers('As I said, it was a long night.');
const capped = (text) => answers(text, { finish: 'length' });
const waysOf = ({ calls }) => calls.map((call) => requestIn(call).way);
const only = (way, script) => (call, response) =>
  (requestIn(call).way === way ? script : rambles)(call, response);

describe('in words', () => {
  test.each([
    ['a short answer is restarted, run again, and then quoted', SAID, ['restart', undefined, 'quote']],
    ['a long answer is quoted, and then restarted', LONG, ['quote', 'restart']],
  ])('%s', async (_name, said, ways) => {
    const { proxy, b } = await startChain(
      { a: breaksAfter(said), b: only(ways.at(-1), goesOn(REST)) },
      { route },
    );
    expect(await proxy.chat(stream)).toMatchObject({ ...WHOLE, text: said + REST });
    expect(waysOf(b)).toEqual(ways);
  });

  test("the caller's own request, run again, counts if its reply starts the same way", async () => {
    const { proxy, b } = await startChain(
      { a: breaksAfter(SAID), b: inOrder(goesOn(''), answers(WHOLE.text)) },
      { route },
    );
    expect(await proxy.chat(stream)).toMatchObject(WHOLE);
    expect(b.calls[1].body.messages).toEqual(HELLO);
  });

  test('a continuation is quoted first, and stays marked as cut if nothing proves its join', async () => {
    const { proxy, a } = await startChain(
      { a: inOrder(capped(SAID), rambles) },
      { route: { continuation: 2 } },
    );
    expect(await proxy.chat()).toMatchObject({ text: SAID, finish: 'length' });
    expect(waysOf(a)).toEqual([undefined, 'quote', 'restart']);
  });

  test("a restart has all of the caller's limit and its format", async () => {
    const { proxy, b } = await startChain({ a: breaksAfter('{"lamps": '), b: goesOn('9}') }, { route });
    const fields = { max_tokens: 50, response_format: { type: 'json_object' } };
    expect((await proxy.chat({ ...stream, ...fields })).text).toBe('{"lamps": 9}');
    expect(b.calls[0].body).toMatchObject(fields);
  });

  test.each([['rate_limit'], ['connection', 'server_error']])(
    'a reply with no proof moves on, though fallback_on lists only %s',
    async (...fallback_on) => {
      const a = inOrder(breaksAfter(SAID), rambles);
      const scripts = { a, b: rambles, c: only('restart', goesOn(REST)) };
      const { proxy } = await startChain(scripts, { route: { ...route, fallback_on } });
      expect(await proxy.chat(stream)).toMatchObject(WHOLE);
    },
  );

  test('a whole JSON document needs nothing added', async () => {
    const { proxy } = await startChain({ a: breaksAfter('{"lamps": 9}'), b: goesOn('') }, { route });
    expect(await proxy.chat(stream)).toMatchObject({ ...WHOLE, text: '{"lamps": 9}' });
  });

  test("replies with no proof are billed, never shown, and held against no target's health", async () => {
    const a = (call, response) => (call.number > 1 ? rambles : breaksAfter(SAID))(call, response);
    const { proxy, b } = await startChain(
      { a, b: rambles },
      { route: { ...route, breaker: { failures: 2 } } },
    );
    expect(await proxy.chat(stream)).toMatchObject({ text: SAID, error: { code: 'unproven_join' } });
    expect(b.calls).toHaveLength(3);
    expect(await proxy.metric('breaker_state')).toBe(0);
    expect(await proxy.metric('tokens_total', { provider: 'b' })).toBeGreaterThan(0);
  });

  test('a copy of the instruction after new text is cut off, and the answer is resumed again', async () => {
    const copies = (call, response) => goesOn(`dark\n\n${requestIn(call).instruction}`)(call, response);
    const a = inOrder(breaksAfter(SAID), goesOn(' until dawn.'));
    const { proxy } = await startChain({ a, b: copies }, { route });
    expect(await proxy.chat(stream)).toMatchObject(WHOLE);
  });

  test('a tool call that was begun is named to the model, and is made or the caller is told', async () => {
    const cutInCall = async (call, response) => {
      await beginStream(call, response, 'I will save it.');
      const half = { index: 0, id: 'half', function: { name: 'save_note', arguments: '{"a' } };
      response.write(chunk(call, { tool_calls: [half] }), () => response.destroy());
    };
    const request = { ...stream, tools: [{ type: 'function', function: { name: 'save_note' } }] };
    const claims = await startChain({ a: inOrder(cutInCall, goesOn(' It is saved.')) }, { route });
    expect(await claims.proxy.chat(request)).toMatchObject({
      text: 'I will save it.',
      error: { code: 'unproven_join' },
    });
    expect(requestIn(claims.a.calls[1]).instruction).toContain('save_note');
    const calls = await startChain({ a: inOrder(cutInCall, callsTool('save_note', '{}')) }, { route });
    expect(await calls.proxy.chat(request)).toMatchObject({ text: 'I will save it.', finish: 'tool_calls' });
  });
});

describe('a prefill', () => {
  const served = (type, b, said = SAID) =>
    startChain({ a: inOrder(breaksAfter(said), isDown), b }, { route, providers: { b: { type } } });

  test.each([
    ['llama.cpp', REST, {}, {}],
    ['vllm', REST, { continue_final_message: true, add_generation_prompt: false }, {}],
    ['vllm', SAID + REST, {}, {}],
    ['mistral', SAID + REST, {}, { prefix: true }],
    ['moonshot', REST, {}, { partial: true }],
    ['dashscope', REST, {}, { partial: true }],
  ])('goes to %s, whose reply is %j', async (type, reply, fields, marks) => {
    const { proxy, b } = await served(type, answers(reply));
    expect(await proxy.chat(stream)).toMatchObject(WHOLE);
    const messages = [...HELLO, { role: 'assistant', content: SAID, ...marks }];
    expect(b.calls.map(({ body }) => body)).toMatchObject([{ ...fields, messages }]);
  });

  test('keeps a reply that only looks like an echo', async () => {
    const rows = '| none | none | none |\n'.repeat(3);
    const { proxy } = await served('llama.cpp', answers(`${rows}Done.`), rows);
    expect((await proxy.chat(stream)).text).toBe(`${rows}${rows}Done.`);
  });

  test.each([
    ['adds nothing', 'llama.cpp', answers('')],
    ['lacks its echo', 'mistral', rambles],
  ])('that %s is asked for in words', async (_name, type, first) => {
    const { proxy, b } = await served(type, inOrder(first, goesOn(REST)));
    expect(await proxy.chat(stream)).toMatchObject(WHOLE);
    expect(waysOf(b)).toEqual(['prefill', 'restart']);
  });

  test('that is refused is asked for in words, and that is remembered', async () => {
    const refusal = refuses(400, 'A prefill cannot be used while thinking is on.');
    const { proxy, b } = await startChain(
      { a: breaksAfter(SAID), b: inOrder(refusal, goesOn(REST)) },
      { route, providers: { b: { type: 'llama.cpp' } } },
    );
    for (let count = 0; count < 2; count++) expect(await proxy.chat(stream)).toMatchObject(WHOLE);
    expect(waysOf(b)).toEqual(['prefill', 'restart', 'restart']);
  });

  test("is not undone by a workaround that a caller's own history needed", async () => {
    const refusal = refuses(400, 'Expected last role User or Tool but got assistant');
    const a = (call, response) => (call.body.stream ? breaksAfter(SAID) : isDown)(call, response);
    const { proxy, b } = await startChain(
      { a, b: inOrder(refusal, answers('Yes.'), answers(SAID + REST)) },
      { route: { ...route, retry: false }, providers: { b: { type: 'mistral' } } },
    );
    await proxy.chat({ messages: [...HELLO, { role: 'assistant', content: 'Well,' }] });
    expect(await proxy.chat(stream)).toMatchObject(WHOLE);
    expect(waysOf(b).at(-1)).toBe('prefill');
  });

  test.each([
    ['/v1/responses', { input: 'Hello' }],
    ['/v1/messages', { messages: HELLO, max_tokens: 99 }],
  ])('serves a caller of %s', async (path, body) => {
    const { proxy, b } = await startChain(
      { a: breaksAfter(SAID), b: answers('dark.') },
      { route, providers: { a: { endpoints: ['chat'] }, b: { type: 'vllm' } } },
    );
    const raw = await (await proxy.post(path, { model: 'chat', ...stream, ...body })).text();
    expect(raw).toMatch(/"dark\."[\s\S]*(response\.completed|message_stop)/);
    expect(b.calls).toMatchObject([{ path: '/v1/chat/completions', body: { continue_final_message: true } }]);
    expect(requestIn(b.calls[0]).said).toBe(SAID);
  });
});

describe('resume: whole', () => {
  const route = { resume: 'whole', retry: false };

  test.each([[{}], [{ n: 2 }]])("gives one model's answer to the same request %j", async (fields) => {
    const { proxy, b } = await startChain({ a: breaksAfter(SAID), b: answers('Another answer.') }, { route });
    const reply = await proxy.chat({ ...stream, ...fields });
    expect(reply).toMatchObject({ ...WHOLE, text: 'Another answer.' });
    expect(reply.raw).not.toContain('a-model');
    expect(b.calls[0].body.messages).toEqual(HELLO);
  });

  test('tries again after thoughts alone, and delivers them if nothing better comes', async () => {
    const a = async (call, response) => {
      await beginStream(call, response);
      response.end(chunk(call, { reasoning_content: 'Hm.' }) + chunk(call, {}, 'stop') + DONE);
    };
    const saved = await startChain({ a, b: answers(WHOLE.text) }, { route });
    expect(await saved.proxy.chat(stream)).toMatchObject(WHOLE);
    const alone = await startChain({ a }, { route });
    expect(await alone.proxy.chat(stream)).toMatchObject({
      ...WHOLE,
      text: '',
      raw: expect.stringContaining('Hm.'),
    });
  });

  test('gives an error status if no target can answer', async () => {
    const { proxy } = await startChain({ a: breaksAfter(SAID) }, { route });
    expect(await proxy.chat(stream)).toMatchObject({ status: 502, text: '' });
  });

  test('sends heartbeats while it holds the answer', async () => {
    let finish;
    const a = (call, response) => {
      finish = () => response.end(chunk(call, {}, 'stop') + DONE);
      return beginStream(call, response, SAID);
    };
    const { proxy } = await startChain({ a }, { route: { ...route, heartbeat: '50ms' } });
    let raw = '';
    for await (const bytes of (await proxy.beginChat(stream)).body) {
      if (finish && !raw.includes('lamps')) {
        expect(Buffer.from(bytes).toString()).not.toContain('lamps');
        finish();
        finish = undefined;
      }
      raw += Buffer.from(bytes);
    }
    expect(raw).toContain('lamps');
  });

  test('holds no more than max_reply', async () => {
    const a = (call, response) => beginStream(call, response, 'word '.repeat(2000));
    const { proxy } = await startChain({ a }, { route, top: { limits: { max_reply: '20KB' } } });
    expect((await proxy.chat(stream)).error.message).toContain('max_reply');
  });

  test('holds a continued answer too, so that a cut in its second part is retried', async () => {
    const { proxy } = await startChain(
      { a: inOrder(capped(SAID), goesOn('in deep ', breaksAfter)), b: goesOn(REST) },
      { route: { ...route, continuation: 1 } },
    );
    expect(await proxy.chat(stream)).toMatchObject(WHOLE);
  });
});
