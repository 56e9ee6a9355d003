import { expect, test } from 'vitest';
import { mayLeave } from '../../../policies/evidence/moving-on.js';
import { after, ok, sequence, silent, simulate, status, throttled } from '../../support/simulation.js';

const down = status(503);
const tooLong = status(400, "This model's maximum context length is 8192 tokens.");
const mistake = status(400, 'Invalid value for temperature.');
const stream = { stream: true };

async function traceOf(replies, settings, request) {
  const sim = await simulate(replies, settings);
  const report = await sim.request(request);
  expect(sim.crashes).toEqual([]);
  return { ...report, trace: sim.trace() };
}

test('the pause doubles, drawn between half and all of its value', async () => {
  expect((await traceOf({ a: down, b: ok }, { random: 0 })).trace).toBe('a1@0 a1@125 a1@375 b1@375');
  expect((await traceOf({ a: down, b: ok }, { random: 1 })).trace).toBe('a1@0 a1@250 a1@750 b1@750');
});

test('with no other target, pauses are a second longer', async () => {
  expect((await traceOf({ a: down }, { random: 0 })).trace).toBe('a1@0 a1@1125 a1@2375');
});

test('a pause over max_wait is skipped for a ready target, and taken when there is none', async () => {
  const busy = status(503, 'Busy.', { 'retry-after': '5' });
  expect((await traceOf({ a: busy, b: ok })).trace).toBe('a1@0 b1@0');
  expect((await traceOf({ a: sequence(busy, ok), b: status(404) })).trace).toBe('a1@0 b1@0 a1@5000');
});

test('patience bounds the waits in all, and the 429 says when to come back', async () => {
  const { trace, refusal } = await traceOf({ a: throttled(20) });
  expect(trace).toBe('a1@0 a1@20000');
  expect(refusal).toMatchObject({ status: 429, retryAfterMs: 20_000, final: false });
});

test('a wait that outlasts patience leaves the SDK free to sit it out, unless the tries are used up', async () => {
  const busyFor = (seconds) => traceOf({ a: status(503, 'Busy.', { 'retry-after': seconds }) });
  expect((await busyFor('45')).refusal).toMatchObject({ status: 503, retryAfterMs: 45_000, final: false });
  expect((await busyFor('1')).refusal).toMatchObject({ status: 503, final: true });
});

test("an aggregator's upstream limit, which the proxy does not retry, leaves the SDK free", async () => {
  const { trace, refusal } = await traceOf({
    a: status(429, 'The model is temporarily rate-limited upstream.'),
  });
  expect(trace).toBe('a1@0');
  expect(refusal).toMatchObject({
    status: 429,
    code: 'upstream_rate_limit',
    retryAfterMs: 1000,
    final: false,
  });
});

test('the default first_token spares a target that fallback_on does not let a timeout leave', async () => {
  const route = { fallback_on: ['rate_limit'] };
  const { trace, outcome } = await traceOf({ a: after(200_000, ok), b: ok }, { route }, stream);
  expect([trace, outcome]).toEqual(['a1@0', 'success']);
});

test('a timeout moves on at once, and is retried only when no other target is ready', async () => {
  const route = { timeouts: { response: '1s' } };
  expect((await traceOf({ a: silent, b: ok }, { route })).trace).toBe('a1@0 b1@1000');
  const { trace, refusal } = await traceOf({ a: silent, b: status(404) }, { route });
  expect([trace, refusal.status]).toEqual(['a1@0 b1@1000 a1@1000 a1@2000', 504]);
});

test('timeouts.total ends a request, whatever tries are left', async () => {
  const { refusal, endedAt, call } = await traceOf(
    { a: silent, b: silent },
    { route: { timeouts: { response: '4s', total: '6s' } } },
  );
  expect([refusal.status, endedAt - call.startedAt]).toEqual([504, 6000]);
});

test('the default first_token spares the last ready target, and one that is set spares none', async () => {
  const thinks = after(200_000, ok);
  expect(await traceOf({ a: thinks, b: thinks }, {}, stream)).toMatchObject({
    trace: 'a1@0 b1@120000',
    outcome: 'success',
  });
  const route = { timeouts: { first_token: '120s' }, retry: { attempts: 1 } };
  expect((await traceOf({ a: thinks }, { route }, stream)).refusal.status).toBe(504);
});

test('retries draw on a budget, and one that it refuses leaves the SDK free', async () => {
  const sim = await simulate({ a: down }, { route: { breaker: false } });
  const reports = await sim.together(300);
  expect(sim.calls.length).toBe(400);
  expect(reports.every(({ refusal }) => refusal.status === 503 && !refusal.final)).toBe(true);
});

test("a caller's mistake ends at the primary, and moves on from a fallback", async () => {
  expect(await traceOf({ a: mistake, b: ok })).toMatchObject({ trace: 'a1@0', outcome: 'client_error' });
  expect((await traceOf({ a: status(404), b: mistake, c: ok })).trace).toBe('a1@0 b1@0 c1@0');
});

test('after mixed failures the caller gets the last provider fault, unless a shorter history would be served', async () => {
  expect((await traceOf({ a: status(500), b: mistake })).refusal).toMatchObject({ status: 502, final: true });
  expect((await traceOf({ a: status(500), b: tooLong })).refusal.code).toBe('context_length_exceeded');
  expect((await traceOf({ a: tooLong, b: mistake })).refusal).toMatchObject({
    status: 400,
    body: tooLong.chunks[0],
  });
});

test("a caller's error inside a 200 becomes a 400", async () => {
  expect((await traceOf({ a: { ...tooLong, status: 200 } })).refusal.status).toBe(400);
});

test('fallback_on replaces the reasons that move on', async () => {
  const route = { fallback_on: ['bad_request'] };
  expect((await traceOf({ a: mistake, b: ok }, { route })).outcome).toBe('success');
  expect((await traceOf({ a: down, b: ok }, { route })).trace).not.toContain('b1');
});

test('a primary that is skipped still counts as a fallback, with the reason it rests', async () => {
  const sim = await simulate({ a: throttled(60), b: ok });
  await sim.request();
  const { fallbacks, attempts } = await sim.request();
  expect([attempts.length, fallbacks.map(({ from, to, reason }) => [from.id, to.id, reason])]).toEqual([
    1,
    [['a/m', 'b/m', 'rate_limit']],
  ]);
});

test("a target's params and system prompt are its own", async () => {
  const targets = {
    b: { params: { temperature: null, top_p: 0.5, max_tokens: 9 }, system_prompt: 'Be brief.' },
  };
  const sim = await simulate({ a: status(404), b: ok }, { targets });
  await sim.request({ temperature: 1, max_completion_tokens: 50 });
  const [first, second] = sim.calls.map(({ body }) => body);
  expect(first).toMatchObject({ temperature: 1, messages: [{ role: 'user' }] });
  expect(second).toEqual({
    model: 'm',
    top_p: 0.5,
    max_tokens: 9,
    messages: [{ role: 'system', content: 'Be brief.' }, ...first.messages],
  });
});

test("a name for the token limit that an error taught outranks the preset's", async () => {
  const refusal = status(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.");
  const sim = await simulate(
    { a: (call) => ('max_tokens' in call.body ? refusal : ok(call)) },
    { providers: { a: { type: 'together' } } },
  );
  expect((await sim.request({ max_completion_tokens: 5 })).outcome).toBe('success');
});

test.each([
  ['server_error', 'malformed_tool_call', true],
  ['server_error', 'reply_too_large', true],
  ['empty_reply', 'no_answer', true],
  ['repetition', 'repetition', true],
  ['repetition', 'server_error', false],
  ['rate_limit', 'no_answer', false],
])('with %s in fallback_on, whether %s moves on is %s', (listed, reason, movesOn) => {
  const context = { call: { route: { fallbackOn: [listed] } } };
  expect(mayLeave(context, { priority: 0 }, reason)).toBe(movesOn);
});
