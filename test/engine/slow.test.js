// What a brown-out and a total outage do on real sockets.
import { expect, test } from 'vitest';
import { HELLO, startChain } from '../support/proxy.js';
import { answers, inOrder, isDown } from '../support/upstream.js';

const TEXT =
  'One two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen.';

test('with `resume`, a trickle moves to the next target in mid-stream', async () => {
  const { proxy } = await startChain(
    { a: answers(TEXT), b: answers(TEXT) },
    {
      route: { resume: true, slow: { tokens_per_second: 10 } },
      targets: { a: { chaos: { rate: 1, faults: ['trickle'] } } },
    },
  );
  expect(await proxy.chat({ stream: true })).toMatchObject({ text: TEXT, finish: 'stop' });
  expect(await proxy.metric('rescues_total')).toBe(1);
});

test('a JSON caller who is held gets white space, and then an answer that its SDK reads', async () => {
  const route = { wait_out: '1m', heartbeat: '100ms', retry: false };
  const start = async () => (await startChain({ a: inOrder(isDown, answers('Back')) }, { route })).proxy;
  expect((await (await start()).chat()).raw).toMatch(/^\n+\{/);
  const { choices } = await (await start()).openai.chat.completions.create({
    model: 'chat',
    messages: HELLO,
  });
  expect(choices[0].message.content).toBe('Back');
});
