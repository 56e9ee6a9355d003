import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { HELLO, readReply, startChain } from '../support/proxy.js';
import { answers, breaksAfter, inOrder, isDown, sendJson } from '../support/upstream.js';

const CHAT_ONLY = { endpoints: ['chat'] };
const HISTORY = [
  { role: 'developer', content: 'Be brief.' },
  ...HELLO,
  { role: 'assistant', content: 'Hi.' },
];
const TRIGGERED = { model: 'chat', input: [...HISTORY, { type: 'compaction_trigger' }] };

const responds = (text) => (_call, response) => {
  const output = [{ type: 'message', role: 'assistant', content: [{ type: 'output_text', text }] }];
  sendJson(response, 200, { id: 'resp_1', status: 'completed', output });
};
const onChat = (a) => startChain({ a }, { providers: { a: CHAT_ONLY } });

test('a history that one vendor compacted goes on at another', async () => {
  const { proxy, a, b } = await startChain(
    { a: inOrder(responds('They said hello.'), isDown), b: answers('Go on.') },
    { providers: { b: CHAT_ONLY } },
  );
  const { object, output } = await proxy.openai.responses.compact({ model: 'chat', input: HISTORY });
  expect([object, a.calls[0].path]).toEqual(['response.compaction', '/v1/responses']);
  expect(output.map(({ role, type }) => role ?? type)).toEqual(['developer', 'user', 'compaction']);

  const reply = await proxy.openai.responses.create({ model: 'chat', input: [...output, ...HELLO] });
  expect(reply.output_text).toBe('Go on.');
  for (const { text } of [a.calls[1], b.calls[0]]) expect(text).toContain('They said hello.');
});

test("Codex's trigger gets exactly one compaction item, and the model is offered no call", async () => {
  const { proxy, a } = await onChat(answers('They said hello.'));
  const tools = [{ type: 'function', name: 'wait', parameters: { type: 'object' } }];
  const { events } = await readReply(
    await proxy.post('/v1/responses', { ...TRIGGERED, tools, stream: true }),
  );
  const done = events.filter(({ type }) => type === 'response.output_item.done').map(({ item }) => item);
  expect(done).toMatchObject([{ type: 'compaction' }]);
  expect(events.at(-1)).toMatchObject({
    type: 'response.completed',
    response: { output: done, usage: { input_tokens: 12 } },
  });
  expect(a.calls[0].body.tool_choice).toBe('none');
});

test.each([
  ['ran into its limit', answers('They said', { finish: 'length' })],
  ['broke off', breaksAfter('They said')],
])('a summary that %s replaces nothing', async (_, script) => {
  const { proxy } = await onChat(script);
  const reply = await readReply(await proxy.post('/v1/responses', { ...TRIGGERED, stream: true }));
  expect(reply.status).toBe(502);
});

test('a route that has only one OpenAI account leaves the compaction to OpenAI', async () => {
  const compacted = {
    id: 'resp_1',
    object: 'response.compaction',
    output: [{ type: 'compaction', encrypted_content: 'gAAAAAB' }],
  };
  const { proxy, a } = await startChain(
    { a: (_call, response) => sendJson(response, 200, compacted) },
    { targets: { a: { model: 'gpt-5.4' } } },
  );
  expect(await proxy.openai.responses.compact({ model: 'chat', input: HISTORY })).toEqual(compacted);
  expect(a.calls[0].path).toBe('/v1/responses/compact');
});

test("OpenAI's own compaction goes to no other dialect, and the error says so", async () => {
  const { proxy, a } = await onChat(answers('Hi'));
  const input = [{ type: 'compaction', encrypted_content: 'gAAAAAB' }, ...HELLO];
  await expect(proxy.openai.responses.create({ model: 'chat', input })).rejects.toThrow(/compaction/);
  expect(a.calls).toEqual([]);
});

test('a summary that a client holds in format 1 is read', async () => {
  const { proxy, a } = await onChat(answers('Hi'));
  const item = JSON.parse(readFileSync('test/upgrade/fixtures/summary-1.json', 'utf8'));
  await proxy.openai.responses.create({ model: 'chat', input: [item, ...HELLO] });
  expect(a.calls[0].text).toContain('The café opens at nine.');
});
