import fc from 'fast-check';
import { expect, it } from 'vitest';
import { REASONS } from '../../../src/core/index.js';
import { error, judge } from './support.js';

const WORDS = 'Insufficient funds.';
const json = JSON.stringify;

it.each([
  ["OpenAI's envelope", error(WORDS)],
  ['a list', [error(WORDS)]],
  ['a string', { error: WORDS }],
  ['a bare message', { Message: WORDS }],
  ['a detail', { title: 'Bad', detail: WORDS }],
  ['base_resp', { base_resp: { status_code: 1008, status_msg: WORDS } }],
  ['a flat event', { type: 'error', code: null, message: WORDS }],
  ['a failed response', { type: 'response.failed', response: { status: 'failed', ...error(WORDS) } }],
  ['a choice', { choices: [{ finish_reason: 'error', ...error(WORDS) }] }],
  ['raw text in metadata', error('Provider returned error', { metadata: { raw: WORDS } })],
  ['raw JSON in metadata', error('Provider returned error', { metadata: { raw: json(error(WORDS)) } })],
  ['JSON twice within a message', error(`Gateway - ${json(error(json(error(WORDS))))} (id 7)`)],
  [
    'events',
    `: ping\r\n\r\ndata: {"choices":[]}\r\n\r\nevent: error\r\ndata: ${json(error(WORDS))}\r\n\r\ndata: [DONE]\r\n\r\n`,
  ],
  ["a page's title", `<!DOCTYPE html><html><head><style>p{}</style><title>${WORDS}</title></head><p>Hi</p>`],
  ["a page's first text", `<html><script>go()</script><body><h1> ${WORDS} </h1><p>nginx</p>`],
  ['plain text', `${WORDS}\n`],
])('finds the message in %s', (_, body) => {
  expect(judge(200, body)).toMatchObject({ reason: 'billing', message: WORDS, status: 200 });
});

it('goes by the innermost status', () => {
  expect(judge(200, error('No.', { code: 401 })).reason).toBe('auth');
  expect(judge(500, error(json(error('No.', { code: 429 })), { code: '500' })).reason).toBe('rate_limit');
});

it("reads Bedrock's error type from its header", () => {
  const headers = { 'x-amzn-errortype': 'ThrottlingException:http://example/' };
  expect(judge(400, { message: 'No.' }, { headers }).reason).toBe('rate_limit');
});

it("blames a gateway's provider for a throttle only when one is named", () => {
  const from = (name) => judge(429, error('Slow down.', { metadata: { provider_name: name } })).reason;
  expect([from('Acme'), from(null)]).toEqual(['upstream_rate_limit', 'rate_limit']);
});

it('shortens the message and keeps the whole body', () => {
  const { message, body } = judge(500, 'x'.repeat(100_000));
  expect([message.length, body.length]).toEqual([2000, 100_000]);
});

it('gives the status when there is no message', () => {
  expect(judge(502, '').message).toContain('502');
});

it('survives deep nesting', () => {
  expect(judge(500, `${'{"error":'.repeat(20_000)}1${'}'.repeat(20_000)}`).reason).toBe('server_error');
});

it('gives any reply a reason, a message and only sound numbers', () => {
  const word = fc.constantFrom(
    ...'max_tokens|maximum context length is|try again in|exceeds|<=|0|-1|4096|1e999|9s|{|}|"|\\|<|data:|(|İ'.split(
      '|',
    ),
  );
  const text = fc.oneof(
    fc.string({ unit: 'binary' }),
    fc.array(word).map((words) => words.join(' ')),
  );
  const field = fc.constantFrom(
    'error',
    'message',
    'code',
    'detail',
    'loc',
    'msg',
    'metadata',
    'raw',
    'choices',
    'n_ctx',
    'param',
  );
  const body = fc.oneof(
    text,
    text.map(error),
    fc.object({ key: field, values: [text, fc.integer(), fc.constant(null)] }),
  );
  const headers = fc.dictionary(fc.constantFrom('retry-after', 'retry-after-ms', 'x-ratelimit-reset'), text);
  const property = fc.property(
    fc.integer({ min: 200, max: 599 }),
    body,
    headers,
    text,
    (status, body, headers, user) => {
      const failure = judge(status, body, { headers, request: { user } });
      expect(REASONS).toContain(failure.reason);
      expect(failure.message).not.toBe('');
      for (const value of Object.values(failure).filter((value) => typeof value === 'number')) {
        expect(Number.isInteger(value) && value > 0).toBe(true);
      }
    },
  );
  fc.assert(property, { seed: 1, numRuns: 800 });
});
