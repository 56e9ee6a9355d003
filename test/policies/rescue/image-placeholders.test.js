import { describe, expect, test } from 'vitest';
import { startChain } from '../../support/proxy.js';
import { ok, sequence, simulate, status, throttled } from '../../support/simulation.js';
import { answers, isDown } from '../../support/upstream.js';

const PIXEL =
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';
const DATA_URL = `data:image/png;base64,${PIXEL}`;
const user = (content) => ({ role: 'user', content });
const LATER = [{ role: 'assistant', content: 'I saw it.' }, user('Now run the tests.')];

/** A screenshot as each dialect's agents send one. */
const SHOWN = {
  chat: [
    user([
      { type: 'text', text: 'Look.' },
      { type: 'image_url', image_url: { url: DATA_URL } },
    ]),
  ],
  messages: [
    user('Look.'),
    { role: 'assistant', content: [{ type: 'tool_use', id: 'toolu_1', name: 'read', input: {} }] },
    user([
      {
        type: 'tool_result',
        tool_use_id: 'toolu_1',
        content: [{ type: 'image', source: { type: 'base64', media_type: 'image/png', data: PIXEL } }],
      },
    ]),
  ],
  responses: [
    user('Look.'),
    { type: 'function_call', call_id: 'call_1', name: 'read', arguments: '{}' },
    {
      type: 'function_call_output',
      call_id: 'call_1',
      output: [{ type: 'input_image', image_url: DATA_URL }],
    },
  ],
};
const BLIND = { b: { capabilities: ['tools'] } };
const providers = { a: { endpoints: ['chat'] }, b: { endpoints: ['chat'] }, c: { endpoints: ['chat'] } };
const hasImage = ({ body }) => JSON.stringify(body).includes(PIXEL);
const refusesImages = (call) => (hasImage(call) ? status(400, 'Nope.') : ok(call));

describe.each(Object.keys(SHOWN))('an image from a %s caller', (dialect) => {
  async function ask(replies, settings, later = LATER) {
    const sim = await simulate(replies, { providers, dialect, ...settings });
    const report = await sim.request({
      [dialect === 'responses' ? 'input' : 'messages']: [...SHOWN[dialect], ...later],
    });
    expect(sim.crashes).toEqual([]);
    return { ...report, sim, sent: JSON.stringify(sim.calls.at(-1).body) };
  }

  test.each([
    ['cannot see', ok, { targets: BLIND }],
    ['cannot see, on a route with wait_out', ok, { targets: BLIND, route: { wait_out: '10m' } }],
    ['cannot see, and fails once', sequence(status(503), ok), { targets: BLIND }],
    ['refuses it', refusesImages, {}],
  ])('becomes a placeholder for the last target, which %s', async (_, b, settings) => {
    const { serving, sent } = await ask({ a: throttled(3600), b }, settings);
    expect(serving.target.id).toBe('b/m');
    expect(serving.leftOut).toContain('earlier images');
    expect(sent).toMatch(/Look\..*An image was here.*Now run the tests/);
    expect(sent).not.toContain(PIXEL);
  });

  test('goes to any target that can see it first', async () => {
    const { serving, sent } = await ask({ a: status(503), b: ok, c: ok }, { targets: BLIND });
    expect([serving.target.id, sent.includes(PIXEL)]).toEqual(['c/m', true]);
  });

  test('is never replaced while no model has answered it', async () => {
    const { refusal, sim } = await ask({ a: status(503), b: ok }, { targets: BLIND }, []);
    expect([refusal.status, sim.callsOn('b')]).toEqual([503, 0]);
  });

  test("does not take a caller's mistake past the primary", async () => {
    const { refusal, sim } = await ask(
      { a: status(400, 'Invalid value for seed.'), b: ok },
      { targets: BLIND },
    );
    expect([refusal.status, sim.callsOn('b')]).toEqual([400, 0]);
  });

  test('does not hide that the target is too small as well', async () => {
    const targets = { b: { ...BLIND.b, context_window: 500 } };
    const { refusal } = await ask({ a: status(503), b: ok }, { targets }, [
      ...LATER,
      user('More words. '.repeat(900)),
    ]);
    expect(refusal.code).toBe('context_length_exceeded');
  });
});

test('a header says that images were left out', async () => {
  const { proxy } = await startChain({ a: isDown, b: answers('Done.') }, { targets: BLIND });
  const { text, headers } = await proxy.chat({ messages: [...SHOWN.chat, ...LATER] });
  expect([text, headers['x-understudy-left-out']]).toEqual(['Done.', 'earlier images']);
});
