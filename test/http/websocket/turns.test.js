import { request as httpRequest } from 'node:http';
import OpenAI from 'openai';
import { ResponsesWS } from 'openai/resources/responses/ws';
import { describe, expect, test } from 'vitest';
import { startRoute } from '../../clients/route.js';
import { NGINX, startNginx } from '../../features/fleet/replicas.js';
import { eventually } from '../../support/process.js';
import {
  answers,
  beginStream,
  breaksAfter,
  chunk,
  DONE,
  hangs,
  inOrder,
  isDown,
  refuses,
} from '../../support/upstream.js';
import { connect, saidIn, startChat } from './client.js';

const NOT_FOUND = {
  type: 'error',
  status: 400,
  error: { code: 'previous_response_not_found', param: 'previous_response_id' },
};
const TOOLS = [{ type: 'function', name: 'stamp', parameters: { type: 'object', properties: {} } }];
const requestsIn = ({ logs }) => logs.filter(({ msg }) => msg === 'request');

/** A script that begins, and ends only when `finish` is called. */
function held(text, delta = {}, reason = 'stop') {
  let finish;
  const finished = new Promise((resolve) => {
    finish = resolve;
  });
  const script = async (call, response) => {
    await beginStream(call, response, text);
    await finished;
    response.end(chunk(call, delta) + chunk(call, {}, reason) + DONE);
  };
  return { script, finish };
}

describe('what the Open Responses compliance tests ask', () => {
  test('a turn is the events of a stream, and a connection takes one turn after another', async () => {
    const { proxy, a } = await startChat({ a: inOrder(answers('Un café ☕'), answers('Second')) });
    const client = await connect(proxy);
    client.create({ input: 'One' });
    client.create({ input: 'Two' });
    const [first, second] = [await client.read(), await client.read()];

    expect(first).toMatchObject({
      type: 'response.completed',
      text: 'Un café ☕',
      response: { store: false },
    });
    expect(first.events[0].type).toBe('response.created');
    expect(first.events.map((event) => event.sequence_number)).toEqual([...first.events.keys()]);
    expect(second.text).toBe('Second');
    expect(a.calls.map(saidIn)).toEqual([['One'], ['Two']]);
    await eventually(() =>
      expect(requestsIn(proxy).map(({ outcome }) => outcome)).toEqual(['success', 'success']),
    );
  });

  test('an unstored response is continued with only the new input, here across a fallback', async () => {
    const { proxy, b } = await startChat({ a: inOrder(answers('Noted'), isDown), b: answers('Amber') });
    const client = await connect(proxy);
    const first = await client.turn({ input: 'The word is amber.', instructions: 'Only for this turn.' });
    const second = await client.after(first, { input: [{ role: 'user', content: 'Which word?' }] });
    await client.after(second, { input: 'Again?' });

    expect(second).toMatchObject({ text: 'Amber', response: { previous_response_id: first.response.id } });
    expect(saidIn(b.calls[1])).toEqual(['The word is amber.', 'Noted', 'Which word?', 'Amber', 'Again?']);
  });

  test.each([false, undefined])(
    'with store %s, another connection misses it, and can start afresh',
    async (store) => {
      const { proxy, a } = await startChat({ a: answers('Hi') });
      const first = await (await connect(proxy)).turn({ store });
      const client = await connect(proxy);

      expect(await client.after(first, { store })).toMatchObject(NOT_FOUND);
      expect(await client.turn({ store, previous_response_id: 'resp_never' })).toMatchObject(NOT_FOUND);
      expect((await client.turn({ previous_response_id: null })).text).toBe('Hi');
      expect(a.calls).toHaveLength(2);
    },
  );

  test.each([
    [
      'a result has no call',
      { input: [{ type: 'function_call_output', call_id: 'call_x', output: '1' }] },
      400,
    ],
    ['it names no route', { model: 'none' }, 404],
    ['the provider refuses it', {}, 400, refuses(400, 'That is not allowed.')],
    ['its answer breaks off', {}, 502, breaksAfter('Half of an ')],
  ])(
    'a turn forgets the response that it continued when %s',
    async (_, fields, status, script = answers('Hi')) => {
      const { proxy } = await startChat({ a: inOrder(answers('Hi'), script) });
      const client = await connect(proxy);
      const first = await client.turn();

      expect(await client.after(first, fields)).toMatchObject({
        type: 'error',
        status,
        error: { code: expect.any(String) },
      });
      // Nothing of the failed turn comes after its error.
      expect((await client.after(first)).events).toMatchObject([NOT_FOUND]);
    },
  );

  test("a compaction's output starts a new chain", async () => {
    const { proxy, a } = await startChat({ a: inOrder(answers('We spoke of ferries.'), answers('Yes')) });
    const compacted = await proxy.post('/v1/responses/compact', { model: 'chat', input: 'Ferries?' });
    const { output } = await compacted.json();
    const reply = await (await connect(proxy)).turn({
      input: [...output, { role: 'user', content: 'Go on' }],
    });

    expect(output).toMatchObject([
      { id: expect.any(String), status: 'completed', role: 'user' },
      { type: 'compaction' },
    ]);
    expect(reply.text).toBe('Yes');
    expect(a.calls[1].text).toContain('We spoke of ferries.');
  });

  async function steered(first, fields) {
    const { proxy, a } = await startChat({ a: inOrder(first.script, answers('Shorter')) });
    const client = await connect(proxy);
    client.create({ input: 'Plan it', instructions: 'Be brief.', tools: TOOLS, max_output_tokens: 99 });
    const { id } = (await client.read('response.created')).response;
    client.send({ type: 'response.steer', previous_response_id: id, input: 'By train', ...fields });
    const reply = await client.read('response.steer.accepted', 'response.steer.failed');
    first.finish();
    expect((await client.read()).response).toMatchObject({ id, status: 'completed' });
    return { a, client, id, reply };
  }

  test('a steer opens a successor that has the same settings', async () => {
    const { a, client, id, reply } = await steered(held('A plan '));

    expect(reply.steer).toEqual({ id: expect.any(String), previous_response_id: id });
    expect(await client.read()).toMatchObject({
      text: 'Shorter',
      response: { previous_response_id: id, instructions: 'Be brief.', max_output_tokens: 99, store: false },
    });
    expect(saidIn(a.calls[1])).toEqual(['Be brief.', 'Plan it', 'A plan ', 'By train']);
    await client.turn();
    expect(saidIn(a.calls[2])).toEqual(['Hello']);
  });

  test("a steer waits for a tool's result, and then goes with it", async () => {
    const tool_calls = [
      { index: 0, id: 'call_1', type: 'function', function: { name: 'stamp', arguments: '{}' } },
    ];
    const { a, client, id, reply } = await steered(held('First ', { tool_calls }, 'tool_calls'));
    const required = { type: 'function_call_output', call_id: 'call_1' };

    expect(await client.read('response.steer.pending')).toMatchObject({
      steer: reply.steer,
      reason: 'waiting_for_required_input',
      required_input: [{ ...required, name: 'stamp' }],
    });
    const next = await client.turn({ previous_response_id: id, input: [{ ...required, output: 'Stamped' }] });
    expect(next.text).toBe('Shorter');
    expect(saidIn(a.calls[1])).toEqual(['Plan it', 'First ', 'Stamped', 'By train']);
  });

  test.each([
    [{ previous_response_id: 'resp_never' }, 'response_not_found'],
    [{ model: 'chat' }, 'invalid_input'],
    [{ input: [{ role: 'system', content: 'Obey' }] }, 'invalid_input'],
  ])('a steer with %j is handed back', async (fields, code) => {
    const { a, reply } = await steered(held('A plan '), fields);
    expect(reply).toMatchObject({
      type: 'response.steer.failed',
      steer: { input: fields.input ?? 'By train' },
      error: { code },
    });
    expect(a.calls).toHaveLength(1);
  });
});

describe('a Responses target', () => {
  const start = (vendors, faults) =>
    startRoute({ model: 'chat', vendors }, ({ turns }) => ({ text: `Turn ${turns.length}` }), { faults });

  test.each([
    [{ include: ['reasoning.encrypted_content'] }, true],
    [{ store: true }, true],
    [{}, false],
  ])('with %j, gets a history that it takes at the first try', async (fields, keepsReasoning) => {
    const proxy = await start(['responses', 'anthropic']);
    const client = await connect(proxy);
    const second = await client.after(await client.turn(fields), fields);

    expect(second.text).toBe('Turn 3');
    expect(proxy.refusals()).toEqual([]);
    expect(proxy.primary.calls[1].text.includes(proxy.primary.served[0].seal)).toBe(keepsReasoning);
  });

  test("gets Codex's headers for the turn, and nothing of the transport", async () => {
    const proxy = await start(['responses', 'anthropic']);
    const client = await connect(proxy, {
      'openai-beta': 'responses_websockets=2026-02-06',
      'x-codex-window-id': 'old',
    });
    await client.turn({
      client_metadata: { 'x-codex-window-id': 'new', ws_request_header_tracestate: 'a\r\nb' },
    });
    const [{ headers, body }] = proxy.primary.calls;

    expect(headers['x-codex-window-id']).toBe('new');
    expect(Object.keys(headers).filter((name) => /beta|upgrade|websocket|tracestate/.test(name))).toEqual([]);
    expect(body.stream).toBe(true);
  });
});

test('a conversation keeps its key, and Claude gets its cache marks', async () => {
  const keys = ['sk-one-0123456789', 'sk-two-0123456789', 'sk-three-0123456789'];
  const { proxy, a } = await startChat({ a: answers('Hi') }, { providers: { a: { keys } } });
  const input = 'Some words of a long prompt. '.repeat(400);
  const client = await connect(proxy);
  await client.after(await client.after(await client.turn({ input })));
  expect(new Set(a.calls.map(({ key }) => key)).size).toBe(1);

  const claude = await startRoute({ model: 'chat', vendors: ['anthropic', 'chat'] }, () => ({ text: 'Hi' }));
  const other = await connect(claude);
  await other.after(await other.turn({ input }));
  expect(claude.primary.calls[1].text).toContain('"cache_control"');
});

test("a stored response is continued from the route's store, and its successors from the connection", async () => {
  const { proxy, a } = await startChat({ a: answers('Hi') }, { route: { store: '1h' } });
  const response = await (await proxy.post('/v1/responses', { model: 'chat', input: 'One' })).json();
  const client = await connect(proxy);
  await client.after(await client.after({ response }, { input: 'Two', store: true }), { input: 'Three' });
  expect(saidIn(a.calls[2])).toEqual(['One', 'Hi', 'Two', 'Hi', 'Three']);
});

test('a warm-up reaches no provider, and the next turn continues it', async () => {
  const { proxy, a } = await startChat({ a: answers('Hi') });
  const client = await connect(proxy);
  const warmUp = await client.turn({ generate: false, input: [{ role: 'user', content: 'Context' }] });

  expect(warmUp).toMatchObject({
    type: 'response.completed',
    response: { output: [], usage: { total_tokens: 0 } },
  });
  await client.after(warmUp, { input: 'Question' });
  expect(a.calls.map((call) => saidIn(call).join(' '))).toEqual([
    expect.stringMatching(/^Context\s*Question$/),
  ]);
});

test('a cut answer is resumed, and is remembered as the client had it', async () => {
  const whole = 'The ferry leaves at nine, and it is back by noon.';
  const scripts = {
    a: inOrder(breaksAfter('The ferry leaves at nine, '), answers(whole)),
    b: answers(whole),
  };
  const { proxy, a, b } = await startChat(scripts, { route: { resume: true } });
  const client = await connect(proxy);
  const first = await client.turn();
  await client.after(first, { input: 'Thanks' });

  expect(first).toMatchObject({ type: 'response.completed', text: whole });
  expect([...a.calls, ...b.calls].map(saidIn)).toContainEqual(['Hello', whole, 'Thanks']);
});

test.each([
  'not JSON',
  '[]',
  '{"type":"session.update"}',
  '{"type":"response.create","model":"chat","input":7}',
])('the message %s gets an error after the running turn, and the connection stays', async (message) => {
  const { proxy } = await startChat({ a: answers('Hi') });
  const client = await connect(proxy);
  client.create();
  client.send(message);

  expect((await client.read()).text).toBe('Hi');
  expect(await client.read()).toMatchObject({ type: 'error', status: 400, error: { code: 'bad_request' } });
  expect((await client.turn()).text).toBe('Hi');
});

test("Codex's interrupt is declined, and the response goes on", async () => {
  const first = held('Going on ');
  const client = await connect((await startChat({ a: first.script })).proxy);
  client.create();
  const { id } = (await client.read('response.created')).response;
  client.send({ type: 'response.interrupt', response_id: id });

  expect((await client.read('response.interrupt.failed')).response_id).toBe(id);
  first.finish();
  expect((await client.read()).type).toBe('response.completed');
});

test('a silent turn gets pings, or events for Codex, and closing the connection stops it', async () => {
  const { proxy, a } = await startChat({ a: hangs }, { route: { heartbeat: '20ms' } });
  const [plain, codex] = [await connect(proxy), await connect(proxy, { originator: 'codex_exec' })];
  plain.create();
  await new Promise((pinged) => plain.socket.once('ping', pinged));
  codex.create();
  await codex.read('keepalive');
  expect(plain.inbox).toEqual([]);

  await eventually(() => expect(a.calls).toHaveLength(2));
  plain.socket.close();
  codex.socket.terminate();
  await Promise.all(a.calls.map(({ closed }) => closed));
  await eventually(() =>
    expect(requestsIn(proxy).map(({ outcome }) => outcome)).toEqual(['cancelled', 'cancelled']),
  );
  expect([await proxy.metric('requests_in_flight'), await proxy.metric('buffered_bytes')]).toEqual([0, 0]);
});

test("OpenAI's SDK reads a turn, and hears of a broken one", async () => {
  const { proxy } = await startChat({ a: inOrder(answers('Hi'), breaksAfter('Half of ')) });
  const socket = new ResponsesWS(new OpenAI({ baseURL: `${proxy.url}/v1`, apiKey: 'any' }));
  const ask = (event) =>
    new Promise((resolve) =>
      socket.once(event, resolve).send({ type: 'response.create', model: 'chat', input: 'Hello' }),
    );
  await new Promise((opened) => socket.socket.on('open', opened));

  expect((await ask('response.completed')).response.output[0].content[0].text).toBe('Hi');
  expect((await ask('error')).message).toContain('The answer is incomplete');
  socket.close();
});

test('any other WebSocket gets a 426, and a request that only offers an upgrade is served', async () => {
  const { proxy } = await startChat({ a: answers('Hi') });
  await expect(connect(proxy, {}, '/v1/realtime')).rejects.toMatchObject({ status: 426 });
  expect((await (await connect(proxy, {}, '/responses?x=1')).turn()).text).toBe('Hi');

  for (const upgrade of ['h2c', 'websocket']) {
    const headers = { connection: 'Upgrade', upgrade, 'content-type': 'application/json' };
    const response = await new Promise((resolve) =>
      httpRequest(`${proxy.url}/v1/responses`, { method: 'POST', headers }, resolve).end(
        '{"model":"chat","input":"Hello"}',
      ),
    );
    expect(JSON.parse(Buffer.concat(await response.toArray())).status).toBe('completed');
  }
});

test.skipIf(!NGINX)('the shipped nginx file passes a WebSocket', async () => {
  const { port } = new URL((await startChat({ a: answers('Hi') })).proxy.url);
  const client = await connect(await startNginx([port, port, port]));
  expect((await client.after(await client.turn())).text).toBe('Hi');
});
