import { describe, expect, it } from 'vitest';
import { error, judge, NOW } from './support.js';

describe('the wait', () => {
  const wait = (body, headers, status = 429) => judge(status, body, { headers }).retryAfterMs;

  it.each([
    [{ 'retry-after-ms': '250', 'retry-after': '1' }, 250],
    [{ 'retry-after': '7' }, 7000],
    [{ 'retry-after': new Date(NOW + 90_000).toUTCString() }, 90_000],
    [{ 'retry-after-ms': '0', 'retry-after': '3' }, 3000],
    [{ 'retry-after': '0' }, undefined],
    [{ 'retry-after': '-1' }, undefined],
    [{ 'retry-after': 'soon' }, undefined],
    [{ 'retry-after': new Date(NOW - 1000).toUTCString() }, undefined],
    [{ 'x-ratelimit-reset': String(NOW / 1000 + 40) }, 40_000],
    [
      {
        'x-ratelimit-remaining-requests': '9',
        'x-ratelimit-reset-requests': '6m0s',
        'x-ratelimit-remaining-tokens': '0',
        'x-ratelimit-reset-tokens': '1.5s',
      },
      1500,
    ],
  ])('comes from the headers %j', (headers, ms) => {
    expect(wait('', headers)).toBe(ms);
  });

  it.each([
    ['Try again in 80ms.', 80],
    ['Please try again in 1h2m3.5s. Need more?', 3_723_500],
    ['Please retry after 1 minute and 5 seconds', 65_000],
    ['Please wait 12 seconds before retrying.', 12_000],
    ['It will reset at 2026-03-03 04:10:00 +0800 CST.', 600_000],
    ['请在30秒后重试', 30_000],
    ['Limit: 20 per 1 minute. Try again later.', undefined],
  ])('comes from the words "%s"', (message, ms) => {
    expect(wait(error(message))).toBe(ms);
  });

  it('prefers the words to the time until a bucket is full', () => {
    const headers = { 'x-ratelimit-remaining-tokens': '0', 'x-ratelimit-reset-tokens': '59s' };
    expect(wait(error('Try again in 2s.'), headers)).toBe(2000);
  });

  it("comes from OpenRouter's headers in the body", () => {
    const headers = { 'X-RateLimit-Remaining': '0', 'X-RateLimit-Reset': String(NOW + 5000) };
    expect(wait(error('Slow down.', { metadata: { headers } }))).toBe(5000);
  });

  it("follows Google's delay for a minute's quota, and lasts until Pacific midnight for a day's", () => {
    const quota = (quotaId) =>
      error('Quota.', { details: [{ violations: [{ quotaId }] }, { retryDelay: '9.5s' }] });
    expect(wait(quota('RequestsPerMinute'))).toBe(9500);
    expect(wait(quota('RequestsPerDayPerProject'))).toBe(12 * 3_600_000);
  });

  it('is read for an outage, but not where waiting mends nothing', () => {
    expect(wait('', { 'retry-after': '4' }, 503)).toBe(4000);
    expect(wait(error('Denied. Try again in 5 minutes.'), {}, 403)).toBeUndefined();
  });
});

describe('sizes', () => {
  const sizes = (message, request) => {
    const { message: _, status, body, ...rest } = judge(400, error(message), { request });
    return rest;
  };
  const split = (prompt, output) =>
    `The maximum context length is 8000 tokens. You requested ${prompt + output} tokens (${prompt} in the messages, ${output} in the completion).`;

  it.each([
    'max_tokens: 9000 > 2048, which is the maximum allowed',
    'This model supports at most 2048 completion tokens.',
    'The range of max_tokens is [1, 2048]',
    'max_completion_tokens must be less than or equal to `2048`, which is less than the context_window',
    'maxOutputTokens is 9000 but the range is from 1 (inclusive) to 2049 (exclusive)',
    'max_tokens cannot exceed the output limit of 2,048',
  ])('reads the cap in "%s"', (message) => {
    expect(sizes(message)).toEqual({ reason: 'output_cap', outputCap: 2048 });
  });

  it.each([
    'prompt is too long: 9000 tokens > 8000 maximum',
    'The input token count (9000) exceeds the maximum number of tokens allowed (8000).',
    'The maximum prompt length is 8,000 but the request contains 9,000 tokens.',
    'Prompt contains 9000 tokens, too large for model with 8000 maximum context length',
    'Input length 9000 exceeds the maximum allowed input length of 8000 tokens.',
    split(9000, 500),
  ])('reads the window and the prompt in "%s"', (message) => {
    expect(sizes(message)).toEqual({ reason: 'context_overflow', window: 8000, promptTokens: 9000 });
  });

  it('takes a prompt that fits for a cap on the output', () => {
    expect(sizes(split(5000, 4000))).toEqual({
      reason: 'output_cap',
      window: 8000,
      promptTokens: 5000,
      outputCap: 3000,
      capDependsOnPrompt: true,
    });
  });

  it('takes a prompt that leaves almost no room for an overflow', () => {
    expect(sizes(split(7745, 4000)).reason).toBe('context_overflow');
    expect(sizes(split(7744, 4000)).outputCap).toBe(256);
    expect(sizes(split(7900, 120)).outputCap).toBe(100);
  });

  it('counts tools as part of the prompt', () => {
    const message =
      'The maximum context length is 8000 tokens. You requested about 9500 tokens (1000 of text input, 500 of tool input, 8000 in the output).';
    expect(sizes(message)).toMatchObject({ promptTokens: 1500, outputCap: 6500 });
  });

  it('leaves a margin when the count is only a floor', () => {
    const message =
      'The maximum context length is 8000 tokens. You requested 7001 output tokens and your prompt contains at least 1000 input tokens.';
    expect(sizes(message).outputCap).toBe(6800);
  });

  it('does not take an error number for a window', () => {
    expect(sizes('context window exceeds limit (2013)')).toEqual({ reason: 'context_overflow' });
  });
});

describe('the refused parameter', () => {
  const request = { temperature: 0.5, top_p: 0.9, presence_penalty: 1 };
  const refusal = (body) => judge(400, body, { request });

  it.each([
    ["Unsupported value: 'temperature' does not support 0.5 with this model.", 'temperature'],
    ['`temperature` is deprecated for this model.', 'temperature'],
    ["This model doesn't support the temperature field.", 'temperature'],
    ['`temperature` and `top_p` cannot both be specified.', 'top_p'],
    ['Argument not supported on this model: presencePenalty', 'presence_penalty'],
    ['top_p: Extra inputs are not permitted', 'top_p'],
    ["Unknown parameter: 'messages[0].temperature'.", undefined],
    ['Unknown name "temperature" at \'response_format\'', undefined],
  ])('is read from "%s"', (message, parameter) => {
    const failure = refusal(error(message));
    expect([failure.reason, failure.parameter]).toEqual(['unsupported_parameter', parameter]);
  });

  it("is read from pydantic's location", () => {
    const detail = [
      { type: 'extra_forbidden', loc: ['body', 'top_p'], msg: 'Extra inputs are not permitted' },
    ];
    expect(refusal({ message: { detail } }).parameter).toBe('top_p');
  });

  it('comes with its replacement', () => {
    const failure = refusal(
      error("'max_tokens' is not supported here. Use 'max_completion_tokens' instead."),
    );
    expect(failure).toMatchObject({ parameter: 'max_tokens', replacement: 'max_completion_tokens' });
  });
});
