import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { cutAt, cuts } from '../support/cuts.js';
import { seededRandom } from '../support/random.js';
import { after, cutStream, ok, silent, simulate, status, throttled } from '../support/simulation.js';
import { chunk, completion, DONE, sse } from '../support/upstream.js';

const cutByLimit = (call) => ({
  chunks: [
    call.body.stream
      ? chunk(call, { content: `Part ${call.number} of it. ` }, 'length')
      : JSON.stringify(completion(call, { content: 'A part of it. ' }, 'length')),
  ],
});

const REPLIES = [
  ...[400, 401, 402, 403, 404, 413, 500, 503].map((code) => status(code)),
  ...[undefined, 1, 25, 9000].map(throttled),
  ...[ok, after(700, ok), silent, cutStream, cutByLimit, { reset: true }, { chunks: ['<html>'] }],
  status(503, 'Busy.', { 'retry-after': '7' }),
  status(400, "This model's maximum context length is 64 tokens."),
  status(400, 'max_tokens is too large: 900. This model supports at most 300 completion tokens.'),
];

const CHAT_ONLY = Object.fromEntries(['a', 'b', 'c'].map((name) => [name, { endpoints: ['chat'] }]));
const LIMITS = { chat: { max_tokens: 900 }, gemini: { generationConfig: { maxOutputTokens: 900 } } };

const scenario = fc.record({
  script: fc.array(fc.nat(REPLIES.length - 1), { minLength: 1, maxLength: 30, size: 'max' }),
  targets: fc.integer({ min: 1, max: 3 }),
  keys: fc.integer({ min: 1, max: 3 }),
  attempts: fc.integer({ min: 1, max: 4 }),
  rescues: fc.record({
    resume: fc.boolean(),
    continuation: fc.constantFrom(false, 2),
    hedge: fc.constantFrom(false, '300ms'),
  }),
  limited: fc.boolean(),
  dialect: fc.constantFrom('chat', 'chat', 'gemini'),
  streams: fc.array(fc.boolean(), { minLength: 1, maxLength: 4 }),
  seed: fc.nat(),
});

test('whatever fails, the loop ends within its budgets, ends once, and leaves nothing behind', async () => {
  const property = fc.asyncProperty(
    scenario,
    async ({ script, targets, keys, attempts, rescues, limited, dialect, streams, seed }) => {
      let played = 0;
      const reply = (call) => {
        const next = REPLIES[script[played++ % script.length]];
        return typeof next === 'function' ? next(call) : next;
      };
      const route = {
        ...rescues,
        retry: { attempts, patience: '20s' },
        timeouts: { first_token: '2s', response: '2s', total: '90s' },
        breaker: { failures: 2, cooldown: '1s' },
      };
      const replies = Object.fromEntries(['a', 'b', 'c'].slice(0, targets).map((name) => [name, reply]));
      const providers = limited ? { a: { max_concurrent: 1 } } : {};
      const sim = await simulate(replies, {
        route,
        keys,
        providers,
        targets: CHAT_ONLY,
        dialect,
        random: seededRandom(seed),
      });
      const reports = await sim.finish(
        Promise.all(streams.map((stream) => sim.begin({ stream, ...LIMITS[dialect] }).done)),
      );

      const legs = 1 + (rescues.resume ? 3 : 0) + (rescues.continuation || 0);
      // Each leg gives each target its tries, a free turn for each further key, and one repair.
      const mostCalls = legs * targets * (attempts + keys - 1 + 1);
      for (const { attempts: made, endings, endedAt, call, outcome, sent } of reports) {
        expect(made.filter(({ result }) => result !== 'cancelled').length).toBeLessThanOrEqual(mostCalls);
        expect(endedAt).toBeLessThanOrEqual(call.deadline);
        expect(made.every(({ result }) => result !== undefined)).toBe(true);
        expect(endings).toEqual([outcome !== 'success' ? 'refuse' : call.stream ? 'end' : 'answer']);
        expect(sent.toString().match(/"finish(?:_r|R)eason":"/g)?.length ?? 0).toBe(
          outcome === 'success' ? 1 : 0,
        );
      }
      await sim.pass(1000);
      const { state, memory, config } = sim.deps;
      const chain = config.routes.get('chat').targets;
      expect([
        sim.crashes,
        vi.getTimerCount(),
        memory.held,
        state.limiter(chain[0].provider).running,
      ]).toEqual([[], 0, 0, 0]);
      expect(chain.some((target) => state.health(target).probing)).toBe(false);
    },
  );
  await fc.assert(property, { seed: 5, numRuns: 400 });
});

const call = { number: 1, body: { model: 'm' } };
const EVENTS = [
  chunk(call, { role: 'assistant' }),
  chunk(call, { content: 'plain ' }),
  chunk(call, { content: '世界 🌍 "finish_reason":"stop" "error"' }),
  chunk(call, { reasoning_content: 'hm' }),
  chunk(call, { tool_calls: [{ index: 0, function: { arguments: '{' } }] }),
  chunk(call, {}, 'stop'),
  chunk(call, { content: 'end' }, 'length'),
  chunk(call, {}, 'error'),
  sse({ choices: [], usage: { prompt_tokens: 1, completion_tokens: 2 } }),
  sse({ error: { message: 'Overloaded' } }),
  ': comment\n\n',
  'data: {"cut',
  DONE,
];

test.each([[{}], [{ continuation: 1, reasoning: 'field' }]])(
  'a stream split at any byte gives the same bytes and verdict, with %j',
  async (rescues) => {
    const stream = fc
      .array(fc.constantFrom(...EVENTS), { minLength: 1, maxLength: 8 })
      .map((events) => events.join(''));
    const property = fc.asyncProperty(
      stream,
      fc.boolean(),
      fc.boolean(),
      cuts,
      async (text, usesCrlf, reset, places) => {
        const bytes = Buffer.from(usesCrlf ? text.replaceAll('\n', '\r\n') : text);
        const relayed = async (chunks) => {
          const sim = await simulate({ a: { chunks, reset } }, { route: { retry: false, ...rescues } });
          const { sent, outcome, attempts } = await sim.request({ stream: true });
          return { sent: sent.toString('latin1'), outcome, results: attempts.map(({ result }) => result) };
        };
        const whole = await relayed([bytes]);
        expect(await relayed(cutAt(bytes, places))).toEqual(whole);
        if (!rescues.continuation) expect(bytes.toString('latin1').startsWith(whole.sent)).toBe(true);
        if (whole.outcome === 'success')
          expect(whole.sent).toMatch(/"finish_reason":"(stop|length|tool_calls)"/);
      },
    );
    await fc.assert(property, { seed: 6, numRuns: 400 });
  },
);
