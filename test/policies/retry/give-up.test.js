import { describe, expect, test } from 'vitest';
import { ok, sequence, simulate, status, throttled } from '../../support/simulation.js';
import { chunk, completion, DONE } from '../../support/upstream.js';

const ONE_TRY = { retry: { attempts: 1 } };
const ending = (reason) => (call) => ({
  chunks: [
    call.body.stream
      ? chunk(call, {}, reason) + DONE
      : JSON.stringify(completion(call, { content: '' }, reason)),
  ],
});
const empty = ending('stop');
const refusing = (error) => ({ status: 400, chunks: [JSON.stringify({ error })] });
const botched = refusing({ message: 'Bad call.', code: 'tool_use_failed' });
const saying = (content) => ({ messages: [{ role: 'user', content }] });

async function outcomeOf(replies, settings, fields) {
  const sim = await simulate(replies, settings);
  const report = await sim.request(fields);
  expect(sim.crashes).toEqual([]);
  return { ...report, asked: sim.calls.map(({ name }) => name).join('') };
}

describe.each([{}, { stream: true }])('an answer with nothing in it, for %o', (fields) => {
  test('is delivered once every try has given it', async () => {
    const { outcome, asked, sent } = await outcomeOf({ a: empty, b: empty }, {}, fields);
    expect([outcome, asked]).toEqual(['success', 'aaabbb']);
    expect(String(sent)).toContain('"finish_reason":"stop"');
  });

  test("is delivered if it was a target's last word, and not if an outage was", async () => {
    expect((await outcomeOf({ a: empty, b: status(503) }, {}, fields)).outcome).toBe('success');
    expect((await outcomeOf({ a: sequence(empty, status(503)) }, {}, fields)).refusal.status).toBe(503);
  });

  test('from a filter moves on only where fallback_on says so, and is delivered if nothing serves', async () => {
    const a = ending('content_filter');
    const route = { fallback_on: ['content_policy'] };
    expect((await outcomeOf({ a, b: ok }, {}, fields)).asked).toBe('a');
    expect((await outcomeOf({ a, b: ok }, { route }, fields)).serving.target.id).toBe('b/m');
    const { outcome, sent } = await outcomeOf({ a, b: status(404) }, { route }, fields);
    expect([outcome, String(sent)]).toEqual(['success', expect.stringContaining('content_filter')]);
  });
});

describe.each([
  ['silence', empty],
  ['a botched call', botched],
  [
    'a 403 that calls itself a server error',
    { ...refusing({ message: 'No.', type: 'server_error' }), status: 403 },
  ],
])('%s', (_name, reply) => {
  test('opens no breaker, and costs one try once the target has a run of it', async () => {
    const replies = { a: reply, b: ok };
    const sim = await simulate(replies, { route: { breaker: { failures: 5 } } });
    const tries = async () =>
      (await sim.request()).attempts.filter(({ target }) => target.id === 'a/m').length;
    expect([await tries(), await tries(), await tries(), await tries()]).toEqual([3, 3, 1, 1]);
    replies.a = ok;
    expect((await sim.request()).serving.target.id).toBe('a/m');
    replies.a = reply;
    expect(await tries()).toBe(3);
  });
});

describe('the final error', () => {
  test('says what happened at every target', async () => {
    const replies = {
      a: throttled(60),
      b: ok,
      c: status(503, 'Busy'),
      d: status(400, 'Invalid value for seed.'),
    };
    const sim = await simulate(replies, { route: ONE_TRY, targets: { b: { capabilities: [] } } });
    const tools = [{ type: 'function', function: { name: 'f' } }];
    await sim.request({ tools });
    expect((await sim.request({ tools })).refusal).toMatchObject({
      status: 503,
      message:
        'No target could answer in 3 attempts. a/m is unavailable (rate_limit). b/m cannot take tools. ' +
        'c/m failed (overloaded): Busy. d/m failed (bad_request): Invalid value for seed.',
    });
  });

  test('names a target that fallback_on kept the request from', async () => {
    const { refusal } = await outcomeOf({ a: status(404), b: ok }, { route: { fallback_on: ['timeout'] } });
    expect(refusal.message).toContain('b/m was not asked, since fallback_on');
  });

  test('is bounded', async () => {
    const replies = Object.fromEntries(
      [...'abcdefghijklmnop'].map((name) => [name, status(404, 'x'.repeat(9000))]),
    );
    const { message } = (await outcomeOf(replies)).refusal;
    expect(message.length).toBeLessThan(5000);
    expect(message).toMatch(/4 more targets are not listed.$/);
  });

  test("is the provider's own for a botched call, which some clients recover from", async () => {
    expect((await outcomeOf({ a: botched })).refusal).toMatchObject({ status: 400, body: botched.chunks[0] });
  });

  test("tells of the fallback's outage when the primary could not take the request, and of both refusals", async () => {
    const a = status(400, 'm does not support tools');
    expect((await outcomeOf({ a, b: status(500) })).refusal.status).toBe(502);
    const { refusal } = await outcomeOf({ a, b: status(413, 'Too big.') });
    expect([refusal.status, refusal.body]).toEqual([400, undefined]);
    expect(refusal.message).toMatch(/support tools.*Too big/);
  });

  test('is the first one when a workaround is refused too', async () => {
    const first = status(
      400,
      "Function tools with reasoning_effort are not supported. Set reasoning_effort to 'none'.",
    );
    const a = sequence(first, status(400, "Unsupported value: 'none'."));
    const fields = { tools: [{ type: 'function', function: { name: 'f' } }] };
    const { attempts, refusal } = await outcomeOf(
      { a },
      { providers: { a: { endpoints: ['chat'] } } },
      fields,
    );
    expect(attempts.at(-1).workarounds).not.toEqual([]);
    expect(refusal.body).toBe(first.chunks[0]);
  });
});

describe('an overflow', () => {
  const long = saying('Some words. '.repeat(2000));

  test("has the provider's numbers", async () => {
    const { refusal } = await outcomeOf({ a: status(400, 'prompt is too long: 9000 tokens > 8000 maximum') });
    expect(refusal).toMatchObject({
      code: 'context_length_exceeded',
      overflow: { tokens: 9000, window: 8000 },
    });
  });

  test('has estimates where the provider named none', async () => {
    const { overflow } = (await outcomeOf({ a: status(400, 'The input is too long.') }, {}, long)).refusal;
    expect(overflow.tokens).toBeGreaterThan(overflow.window);
    expect(overflow.window).toBeGreaterThan(4000);
  });

  test('has the largest window when every target was skipped for its own', async () => {
    const targets = { a: { context_window: 1000 }, b: { context_window: 2000 } };
    const { refusal, asked } = await outcomeOf({ a: ok, b: ok }, { targets }, long);
    expect([asked, refusal.code, refusal.overflow.window]).toEqual(['', 'context_length_exceeded', 2000]);
    expect(refusal.overflow.tokens).toBeGreaterThan(4000);
  });
});
