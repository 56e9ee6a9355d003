import { describe, expect, test } from 'vitest';
import { startChain } from '../../support/proxy.js';
import { simulate, status } from '../../support/simulation.js';
import { answers } from '../../support/upstream.js';

const TARGETS = {
  claude: { provider: { type: 'anthropic' }, model: 'claude-sonnet-4-5' },
  'a newer claude': { provider: { type: 'anthropic' }, model: 'claude-opus-5-5' },
  responses: { provider: { endpoints: ['responses'] }, model: 'gpt-5.5' },
  chat: { provider: { endpoints: ['chat'] }, model: 'gpt-5.5' },
  'an open model': { provider: { endpoints: ['chat'] }, model: 'qwen3' },
  'claude behind a gateway': { provider: { endpoints: ['chat'] }, model: 'anthropic/claude-sonnet-4-5' },
  gemini: { provider: { type: 'gemini' }, model: 'gemini-3.6-flash' },
};
const user = (content) => ({ role: 'user', content });
const system = (content) => ({ role: 'system', content });

/** A history that every caller's dialect can spell, with a reminder after each of the user's turns. */
const history = (turns, topic = 'move') => [
  system('You plan things.'),
  user(`Plan the ${topic}.`),
  ...Array.from({ length: turns }, (_, at) => [
    { role: 'assistant', content: `Step ${at}.` },
    user(`Go on from ${at}.`),
    system(`Reminder ${at}.`),
  ]).flat(),
];

/** Gives a function that sends a request, and resolves to what the target got. */
async function sender(dialect, name, target) {
  const { provider, model } = TARGETS[name];
  const route = { retry: false, breaker: false };
  const sim = await simulate(
    { a: status(503) },
    { dialect, route, providers: { a: provider }, targets: { a: { model, ...target } } },
  );
  return async (messages, fields, headers) => {
    await sim.request({ [dialect === 'responses' ? 'input' : 'messages']: messages, ...fields }, headers);
    return sim.calls.at(-1).body;
  };
}

function marked(value) {
  if (typeof value !== 'object' || value === null) return [];
  return value.cache_control ? [value.text ?? value.content] : Object.values(value).flatMap(marked);
}

describe.each(['claude', 'a newer claude', 'claude behind a gateway'])('cache marks for %s', (name) => {
  test('follow the instructions, the last request and this one', async () => {
    const send = await sender('responses', name);
    expect(marked(await send(history(3)))).toEqual(['You plan things.', 'Reminder 1.', 'Reminder 2.']);
  });

  test("go on a tool's result", async () => {
    const call = { type: 'function_call', call_id: 'call_1', name: 'read', arguments: '{}' };
    const result = { type: 'function_call_output', call_id: 'call_1', output: 'Read.' };
    expect(marked(await (await sender('responses', name))([user('Look.'), call, result]))).toEqual([
      'Look.',
      'Read.',
    ]);
  });

  test('are not added to a single question, or where params turn them off', async () => {
    expect(marked(await (await sender('responses', name))(history(0)))).toEqual([]);
    const send = await sender('responses', name, { params: { cache_control: null } });
    expect(marked(await send(history(3)))).toEqual([]);
  });
});

test("a caller's own marks are all that Claude gets", async () => {
  const own = user([{ type: 'text', text: 'Mine.', cache_control: { type: 'ephemeral' } }]);
  expect(marked(await (await sender('chat', 'claude'))([own, ...history(2).slice(2)]))).toEqual(['Mine.']);
});

describe.each(['responses', 'chat'])('the prompt_cache_key for OpenAI, in %s', (name) => {
  const keyOf = async (...request) => (await (await sender('messages', name))(...request)).prompt_cache_key;

  test("is one for a session, and does not show the session's id", async () => {
    const headers = { 'x-session-id': 'secret' };
    const key = await keyOf(history(0), {}, headers);
    expect(key).toMatch(/^[0-9a-f]{64}$/);
    expect(await keyOf(history(2, 'party'), {}, headers)).toBe(key);
  });

  test('is one for a conversation with no id, and absent from a single question', async () => {
    const keys = [await keyOf(history(1)), await keyOf(history(4)), await keyOf(history(1, 'party'))];
    expect([keys[0] === keys[1], keys[0] === keys[2]]).toEqual([true, false]);
    expect(await keyOf(history(0))).toBeUndefined();
  });
});

test("a caller's own prompt_cache_key reaches OpenAI, and no other model gets one", async () => {
  const fields = { prompt_cache_key: 'thread-1' };
  expect((await (await sender('responses', 'chat'))(history(1), fields)).prompt_cache_key).toBe('thread-1');
  expect(await (await sender('responses', 'an open model'))(history(1), fields)).not.toHaveProperty(
    'prompt_cache_key',
  );
});

test.each(Object.keys(TARGETS).filter((name) => !name.includes('gateway')))(
  "a turn's prompt for %s begins with that of the turn before",
  async (name) => {
    const send = await sender(name.includes('claude') ? 'chat' : 'messages', name);
    const promptOf = ({ system, instructions, systemInstruction, messages, input, contents }) =>
      JSON.stringify(
        [system ?? instructions ?? systemInstruction, ...(messages ?? input ?? contents)],
        (key, value) => (key === 'cache_control' ? undefined : value),
      ).slice(0, -1);
    const [before, after] = [promptOf(await send(history(2))), promptOf(await send(history(3)))];
    expect(after.slice(0, before.length)).toBe(before);
    expect(after).toContain('Reminder 2.');
  },
);

test("a translated message_start has the prompt's size, in which an image counts as its tokens", async () => {
  const { proxy } = await startChain({ a: answers('Done.') }, { providers: { a: { endpoints: ['chat'] } } });
  const words = { type: 'text', text: 'Some words. '.repeat(2000) };
  const image = {
    type: 'image',
    source: { type: 'base64', media_type: 'image/png', data: 'A'.repeat(400_000) },
  };
  for (const content of [[words], [words, image]]) {
    const reply = await proxy.post('/v1/messages', {
      model: 'chat',
      max_tokens: 99,
      stream: true,
      messages: [user(content)],
    });
    const [start, end] = [...(await reply.text()).matchAll(/"input_tokens":(\d+)/g)].map((match) =>
      Number(match[1]),
    );
    expect([start > 5000 && start < 9000, end]).toEqual([true, 12]);
  }
});
