import { describe, expect, test } from 'vitest';
import { ok, sequence, simulate, status, throttled } from '../../support/simulation.js';

const MINUTE = 60_000;
const ONE_TRY = { retry: { attempts: 1 } };
const CHAT_ONLY = { a: { endpoints: ['chat'] }, b: { endpoints: ['chat'] } };
const user = (content) => ({ role: 'user', content });

/** The history at a turn of the conversation about `topic`. All of them have the same opening and the same ending. */
const history = (topic, turn) => [
  { role: 'system', content: 'You plan things. '.repeat(50) },
  user(`Plan the ${topic}.`),
  ...Array.from({ length: turn }, (_, at) => [
    { role: 'assistant', content: `Step ${at}.` },
    user('Go on.'),
  ]).flat(),
];

/** Gives the key that answers a request. */
const asker = (sim) => async (fields, headers) => {
  expect((await sim.request(fields, headers)).outcome).toBe('success');
  return sim.calls.at(-1).key;
};

describe('a conversation with no session id', () => {
  test.each(['chat', 'messages', 'responses'])(
    'keeps its key in %s, beside others with its opening',
    async (dialect) => {
      const ask = asker(await simulate({ a: ok }, { keys: 3, providers: CHAT_ONLY, dialect }));
      const keys = { move: new Set(), party: new Set() };
      for (let turn = 0; turn < 6; turn++)
        for (const topic in keys)
          keys[topic].add(
            await ask({ [dialect === 'responses' ? 'input' : 'messages']: history(topic, turn) }),
          );
      expect(keys).toEqual({ move: new Set(['a1']), party: new Set(['a2']) });
    },
  );

  test('is still known when its client moves a cache mark on', async () => {
    const ask = asker(await simulate({ a: ok }, { keys: 3, providers: CHAT_ONLY, dialect: 'messages' }));
    const keys = new Set();
    for (let turn = 0; turn < 4; turn++) {
      const messages = history('move', turn).slice(1);
      const text = messages.pop().content;
      const marked = user([{ type: 'text', text, cache_control: { type: 'ephemeral', ttl: '1h' } }]);
      keys.add(await ask({ messages: [...messages, marked] }));
    }
    expect(keys.size).toBe(1);
  });

  test('is not a request that is sent again, nor one of another caller', async () => {
    const ask = asker(await simulate({ a: ok }, { keys: 3 }));
    const messages = history('move', 2);
    expect([await ask({ messages }), await ask({ messages })]).toEqual(['a1', 'a2']);
    expect(await ask({ messages: history('move', 3) }, { authorization: 'Bearer other' })).toBe('a3');
  });

  test('keeps its member of a group', async () => {
    let draws = 0;
    const route = { targets: [{ group: ['a/m', 'b/m'] }] };
    const ask = asker(await simulate({ a: ok, b: ok }, { route, random: () => (++draws * 0.37) % 1 }));
    const members = [];
    for (let topic = 0; topic < 8; topic++) {
      const keys = new Set();
      for (let turn = 0; turn < 5; turn++) keys.add(await ask({ messages: history(topic, turn) }));
      members.push([...keys].join());
    }
    expect(new Set(members)).toEqual(new Set(['a1', 'b1']));
  });

  test('stays on the key that a rate limit moved it to', async () => {
    const sim = await simulate({ a: sequence(ok, throttled(2), ok) }, { keys: 2 });
    for (let turn = 0; turn < 4; turn++) {
      await sim.request({ messages: history('move', turn) });
      await sim.pass(5000);
    }
    expect(sim.calls.map(({ key }) => key)).toEqual(['a1', 'a1', 'a2', 'a2', 'a2']);
  });
});

describe.each([
  ['its session id', (topic) => [{ messages: [user('Go on.')] }, { 'x-session-id': topic }]],
  ['its history', (topic, turn) => [{ messages: history(topic, turn) }]],
])('a conversation that is known by %s, and has moved', (_, request) => {
  async function moved(route, b = ok) {
    const sim = await simulate({ a: sequence(status(503), ok), b }, { route: { ...ONE_TRY, ...route } });
    let turn = 0;
    const next = (topic = 'move') => asker(sim)(...request(topic, turn++));
    expect(await next()).toBe('b1');
    return { sim, next };
  }

  test('stays while it is active, and new ones go to the primary', async () => {
    const { sim, next } = await moved();
    for (let turn = 0; turn < 3; turn++) {
      await sim.pass(4 * MINUTE);
      expect([await next(), await next(`party ${turn}`), await asker(sim)()]).toEqual(['b1', 'a1', 'a1']);
    }
    await sim.pass(5 * MINUTE);
    expect([await next(), await next()]).toEqual(['a1', 'a1']);
  });

  test('returns at once with stay_for: false', async () => {
    expect(await (await moved({ stay_for: false })).next()).toBe('a1');
  });

  test('returns for good when the fallback fails, whatever fallback_on says', async () => {
    const { next } = await moved({ fallback_on: ['overloaded'] }, sequence(ok, status(502), ok));
    expect([await next(), await next()]).toEqual(['a1', 'a1']);
  });
});

test('a session does not move for one request that the primary cannot take', async () => {
  const ask = asker(await simulate({ a: ok, b: ok }, { targets: { a: { capabilities: [] } } }));
  const headers = { 'x-session-id': 'one' };
  expect(await ask({ tools: [{ type: 'function', function: { name: 'f' } }] }, headers)).toBe('b1');
  expect(await ask({}, headers)).toBe('a1');
});

test("a session that needs auto mode's verdicts returns to Claude at once", async () => {
  const providers = { ...CHAT_ONLY, a: { type: 'anthropic' } };
  const targets = { a: { model: 'claude-opus-5-5' } };
  const sim = await simulate(
    { a: status(529), b: ok },
    { route: ONE_TRY, dialect: 'messages', providers, targets },
  );
  const fields = { safeguards: [{ type: 'dangerous_tool_use' }] };
  for (const turn of [0, 1])
    await sim.request({ ...fields, messages: history('move', turn).slice(1) }, { 'x-session-id': 'one' });
  expect(sim.calls.map(({ name }) => name).join('')).toBe('abab');
});

test('nothing is kept of a route whose primary has one key and is healthy', async () => {
  const sim = await simulate({ a: ok, b: ok });
  await sim.request({ messages: history('move', 1) }, { 'x-session-id': 'one' });
  expect(sim.deps.state.conversations.byName.size).toBe(0);
});
