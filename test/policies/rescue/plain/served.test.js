// Targets that refuse one thing, and do not say which.
import { describe, expect, test } from 'vitest';
import { explain } from '../../../../src/cli/why/explain.js';
import { historyOf } from '../../../../src/features/request-history.js';
import { startChain } from '../../../support/proxy.js';
import { ok, simulate, status } from '../../../support/simulation.js';
import { answers, beginStream, DONE, isDown, refuses } from '../../../support/upstream.js';
import { assistant, user } from '../histories.js';
import { callsTool } from '../providers.js';

const system = (content) => ({ role: 'system', content });
const call = (id) => ({ id, type: 'function', function: { name: 'save', arguments: '{}' } });
const calling = (...ids) => ({ role: 'assistant', content: null, tool_calls: ids.map(call) });
const result = (id) => ({ role: 'tool', tool_call_id: id, content: 'Saved.' });
const tool = (name, a = { type: 'string' }) => ({
  type: 'function',
  function: { name, description: 'Saves.', parameters: { type: 'object', properties: { a } } },
});
const LOOP = [
  system('Be brief.'),
  user('Save.'),
  calling('call_1', 'call_2'),
  result('call_1'),
  result('call_2'),
];
const TURN = {
  messages: LOOP,
  tools: [tool('save', { type: 'string', pattern: '^a' })],
  temperature: 0.5,
  vendor_option: 1,
};
const ROUTE = { retry: { attempts: 1 } };
const has = (pattern) => (body) => pattern.test(JSON.stringify(body));

const pickyFallback = (isRefused, { code = 400, ...options } = {}) =>
  simulate(
    {
      a: status(503),
      b: (sent) => (isRefused(sent.body, sent) ? status(code, `Failed (E${sent.number}).`) : ok(sent)),
    },
    { route: ROUTE, ...options },
  );

async function dozenTurns(sim, fields, headers) {
  const reports = [];
  for (let turn = 0; turn < 12; turn++) reports.push(await sim.request(fields, headers));
  const costs = reports.map(({ attempts }) => attempts.filter(({ target }) => target.id === 'b/m').length);
  expect(reports.map(({ outcome }) => outcome)).toEqual(Array(12).fill('success'));
  expect([Math.max(...costs) <= 4, costs.at(-1), sim.crashes]).toEqual([true, 1, []]);
  return reports.at(-1);
}

describe('a fallback that refuses in no known words', () => {
  test.each([
    [['schema_keywords'], {}, has(/"pattern":/)],
    [['call_ids'], {}, has(/call_1/)],
    [['empty_content'], {}, ({ messages }) => messages.some(({ content }) => !content)],
    [['parallel_calls'], {}, ({ messages }) => messages.some((message) => message.tool_calls?.length > 1)],
    [['system_role'], {}, has(/"system"/)],
    [
      ['user_after_results'],
      { messages: [...LOOP, user('Go on.')] },
      ({ messages }) => messages.at(-2).role === 'tool',
    ],
    [
      ['prefill'],
      { messages: [user('Hi'), assistant('Well,')] },
      ({ messages }) => messages.at(-1).role !== 'user',
    ],
    [['rewrite'], { messages: [user([{ type: 'text', text: 'Hi' }])] }, has(/"content":\[/)],
    [['limit_over_8192'], { max_tokens: 32_000 }, (body) => body.max_tokens > 8192],
    [['limit_name'], { max_tokens: 100 }, has(/max_tokens/)],
    [['stream'], { stream: true }, (body) => body.stream],
    [['field:store'], { store: false }, has(/store/)],
    [['seed', 'call_ids', 'field:store'], { seed: 1, store: false }, has(/seed|call_1|store/)],
  ])('ends with only %s', async (needed, fields, isRefused) => {
    const sim = await pickyFallback(isRefused);
    const { serving, sent } = await dozenTurns(sim, { ...TURN, ...fields });
    expect(serving.plain.applied).toEqual(needed);
    expect(sim.calls.at(-1).body).toMatchObject({ temperature: 0.5, vendor_option: 1 });
    expect(String(sent)).toContain('"content":"Hi"');
  });

  test.each([422, 500])('may do so with a %i', async (code) => {
    const sim = await pickyFallback(has(/call_1/), { code });
    expect((await dozenTurns(sim, TURN)).serving.plain.applied).toEqual(['call_ids']);
  });

  test('is asked in chat if it lacks the API that its type suggests', async () => {
    const sim = await pickyFallback((_body, { path }) => path.includes('responses'), {
      code: 404,
      dialect: 'responses',
    });
    expect((await dozenTurns(sim, { temperature: 0.5 })).serving.plain.applied).toEqual(['api']);
  });

  test('has everything back at once after a 500 that was chance', async () => {
    const sim = await pickyFallback((_body, { number }) => number === 1, { code: 500 });
    await sim.request(TURN);
    await sim.request(TURN);
    expect(sim.calls.at(-1).body).toMatchObject(TURN);
    expect((await sim.request(TURN)).serving.plain).toBeUndefined();
  });

  test('keeps its system prompt after a 500, unless that draws one too', async () => {
    const byChance = await pickyFallback((_body, { number }) => number === 1, { code: 500 });
    await byChance.request(TURN);
    expect(byChance.calls.at(-1).body.messages[0]).toEqual(system('Be brief.'));
    const steadily = await pickyFallback(has(/"system"/), { code: 500 });
    expect((await steadily.request(TURN)).outcome).toBe('success');
  });

  test('is simplified again when a later turn brings something new', async () => {
    const sim = await pickyFallback(has(/call_1|vendor_option/));
    await dozenTurns(sim, { ...TURN, messages: [user('Hi')] });
    expect((await dozenTurns(sim, TURN)).serving.plain.applied).toEqual(['field:vendor_option', 'call_ids']);
  });

  test("teaches nothing about another caller's requests", async () => {
    const sim = await pickyFallback(has(/call_1/));
    await dozenTurns(sim, TURN, { authorization: 'Bearer one' });
    await sim.request({ ...TURN, messages: [user('Hi')] }, { authorization: 'Bearer two' });
    expect(sim.calls.at(-1).body).toMatchObject({ tools: TURN.tools, temperature: 0.5 });
  });

  test('keeps a field that the answer depends on', async () => {
    const sim = await pickyFallback(has(/call_1/));
    await sim.request({ ...TURN, logprobs: true });
    expect(sim.calls.slice(1).map(({ body }) => body.logprobs)).toEqual([true, true]);
  });

  test('is explained by why', async () => {
    const report = await dozenTurns(await pickyFallback(has(/vendor_option/)), TURN);
    expect(explain(historyOf(report))).toContain('   It does not take: the field vendor_option.');
  });
});

describe('the first refusal comes back', () => {
  test.each([
    ['when no form will do', { max_tokens: 100 }, () => true, 3],
    ['when the target takes no tools', {}, (body) => body.tools, 2],
    ['at once for a value that no vendor takes', { temperature: 9 }, has(/temperature/), 1],
  ])('%s', async (_name, fields, isRefused, calls) => {
    const sim = await pickyFallback(isRefused);
    const { refusal } = await sim.request({ ...TURN, ...fields });
    expect([refusal.message, sim.callsOn('b')]).toEqual([expect.stringContaining('(E1)'), calls]);
  });

  test('at once from a first target that speaks the dialect, and from a fallback that agrees with it', async () => {
    const sim = await simulate({ a: status(400, 'Failed.'), b: status(400, 'Failed too.') });
    expect([(await sim.request(TURN)).refusal.message, sim.trace()]).toEqual(['Failed.', 'a1@0 b1@0']);
  });
});

test.each([
  [
    'System message must be at the beginning.',
    [system('A'), user('Hi'), system('B')],
    [system('A'), user('Hi\n\nB')],
  ],
  ['System role not supported', [system('A'), user('B')], [user('A\n\nB')]],
  [
    'messages[0].role: unknown variant `developer`',
    [{ role: 'developer', content: 'A' }, user('B')],
    [system('A'), user('B')],
  ],
  ['This model does not support successive user messages', [user('A'), user('B')], [user('A\n\nB')]],
  [
    "Unexpected role 'user' after role 'tool'",
    [...LOOP, user('Stop')],
    [...LOOP, assistant('Done.'), user('Stop')],
  ],
  [
    'Expected last role User or Tool',
    [user('A'), assistant('B')],
    [user('A'), assistant('B'), user(expect.any(String))],
  ],
  [
    "the message with role 'assistant' must not be empty",
    [user('A'), assistant(''), user('B')],
    [user('A\n\nB')],
  ],
  ['messages[0].content must be a string', [user([{ type: 'text', text: 'A' }])], [user('A')]],
  [
    'Tool call id must have a length of 9.',
    [user('A'), calling('a'), result('a')],
    [user('A'), calling(expect.stringMatching(/^\w{9}$/)), result(expect.stringMatching(/^\w{9}$/))],
  ],
  [
    "'tool_calls' must be followed by tool messages",
    [user('A'), calling('a')],
    [user('A'), calling('a'), { ...result('a'), content: expect.any(String) }],
  ],
])('"%s" says what to simplify, even from a first target', async (words, messages, expected) => {
  const sim = await simulate({ a: (sent) => (sent.number === 1 ? status(400, words) : ok(sent)) });
  await sim.request({ messages, temperature: 0.5 });
  await sim.request({ messages, temperature: 0.5 });
  expect(sim.calls.slice(1).map(({ body }) => body)).toEqual(
    Array(2).fill({ model: 'm', messages: expected, temperature: 0.5 }),
  );
});

describe.each([false, true])('with stream: %s, the plain form keeps the meaning of', (stream) => {
  async function served(field, script, fields, settings) {
    const picky = (sent, response) =>
      (sent.text.includes(field) ? refuses(400, 'Failed.') : script)(sent, response);
    const { proxy, b } = await startChain({ a: isDown, b: picky }, { route: ROUTE, ...settings });
    return { ...(await proxy.chat({ stream, ...fields })), asked: b.calls.at(-1) };
  }
  const schema = { type: 'object', properties: { city: { type: 'string' } }, required: ['city'] };
  const format = { response_format: { type: 'json_schema', json_schema: { name: 'trip', schema } } };

  test('a stop sequence, and names what it leaves out', async () => {
    const reply = await served('"stop"', answers('One two END OF it'), {
      stop: ' END OF',
      temperature: 1,
      extra: 1,
    });
    expect(reply).toMatchObject({ text: 'One two', finish: 'stop' });
    expect(reply.headers['x-understudy-left-out'].split(',').sort()).toEqual(['extra', 'temperature']);
  });

  test('a response schema', async () => {
    const reply = await served('response_format', answers('Here: ```json\n{"city": "Oslo"}\n```'), format);
    expect(reply).toMatchObject({ text: '{"city": "Oslo"}', finish: 'stop' });
    expect(reply.asked.body.messages[0].content).toContain(JSON.stringify(schema));
  });

  test.each(['{"city": 7}', 'Oslo'])('a response schema that %s does not fit', async (text) => {
    expect(await served('response_format', answers(text), format)).toMatchObject({ status: 502, text: '' });
  });

  test("a tool's name", async () => {
    const script = (sent, response) => callsTool(sent.body.tools[0].function.name, '{}')(sent, response);
    const { raw } = await served('"notes.save"', script, { tools: [tool('notes.save')] });
    expect(raw).toContain('"name":"notes.save"');
  });

  test.each([false, true])(
    'a renamed tool whose call comes as text, with repair_tool_calls: %s',
    async (repairs) => {
      const leaks = (sent, response) =>
        answers(`<tool_call>{"name":"${sent.body.tools[0].function.name}","arguments":{}}</tool_call>`)(
          sent,
          response,
        );
      const route = { ...ROUTE, repair_tool_calls: repairs };
      const reply = await served('"notes.save"', leaks, { tools: [tool('notes.save')] }, { route });
      expect([reply.error?.code, reply.text]).toEqual(['leaked_tool_call', '']);
    },
  );

  test('a schema or a forced tool, at a server that gives no finish reason', async () => {
    const says = (text) => async (sent, response) => {
      await beginStream(sent, response, text);
      response.end(DONE);
    };
    const settings = { providers: { b: { requires_finish_reason: false } } };
    const json = await served('response_format', says('{"city": "Oslo"}'), format, settings);
    expect(json).toMatchObject({ text: '{"city": "Oslo"}', finish: 'stop' });
    const forced = { tools: [tool('save')], tool_choice: 'required' };
    expect((await served('tool_choice', says('No.'), forced, settings)).error?.message).toContain(
      'called no tool',
    );
  });

  test('a forced tool', async () => {
    const fields = {
      tools: [tool('find'), tool('save')],
      tool_choice: { type: 'function', function: { name: 'save' } },
    };
    const { asked, finish } = await served('tool_choice', callsTool('save', '{}'), fields);
    expect([asked.body.tools, finish]).toEqual([[tool('save')], 'tool_calls']);
    expect((await served('tool_choice', answers('No.'), fields)).error.message).toContain('called no tool');
  });
});

test("Gemini's refusal of a thinking level leaves out only the effort", async () => {
  const words = 'Thinking level is not supported for this model.';
  const sim = await simulate(
    { a: status(400, words) },
    { providers: { a: { type: 'gemini' } }, targets: { a: { model: 'gemini-3-flash' } } },
  );
  const { attempts } = await sim.request({ temperature: 0, reasoning_effort: 'high' });
  expect(attempts[1].plain.applied).toEqual(['effort']);
});

test("a provider's errors teach the classifier, but not with the caller's words", async () => {
  const errors = [{ status: 400, phrase: 'Tenant  (Paused)', reason: 'overloaded' }];
  const reasonOf = async (content) => (await sim.request({ messages: [user(content)] })).attempts[0].result;
  const sim = await simulate(
    { a: status(400, 'Failed: "tenant (paused)".') },
    { route: ROUTE, providers: { a: { errors } } },
  );
  expect([await reasonOf('tenant (paused)'), await reasonOf('Hi')]).toEqual(['bad_request', 'overloaded']);
});
