import fc from 'fast-check';
import { expect, it } from 'vitest';
import { error, judge } from './support.js';

const user = (content) => ({ messages: [{ role: 'user', content }] });

const LOADED = [
  'insufficient_quota',
  'invalid api key',
  'Invalid  API\tkey',
  'overloaded',
  'Your credit balance is too low',
  'rate limit exceeded, try again in 59m',
  'This organization has been disabled',
  'User location is not supported',
  'The model has crashed',
  'Failed to load model',
  'Missing Authorization header',
  'Your plan does not support this',
  'request timed out',
  '余额不足',
  'maximum context length is 500 tokens',
  'max_tokens must be <= 300',
  'at most 300 completion tokens',
  '{"error":{"message":"No.","code":"insufficient_quota"}}',
  '{"error":{"message":"\\u004eo.","code":401}}',
];
const PLACES = [
  (text) => ({ [text]: 1 }),
  (text) => ({ model: text }),
  (text) => ({ user: text }),
  (text) => ({ tools: [{ type: 'function', function: { name: text } }] }),
  (text) => ({ messages: [{ role: text, content: 'hi' }] }),
  (text) => ({ metadata: { text } }),
  user,
];
const FRAMES = [
  (text) => error(`Could not read: ${text}`),
  (text) => error(`Could not read ${text} at all`),
  (text) => error(`${text} will not do`),
  (text) => error(`Could not read '${text.toLowerCase()}'.`, { param: text }),
  (text) => error(`Could not read ${JSON.stringify(text)}`),
  (text) => ({ detail: [{ type: 'value_error', loc: ['body', text], msg: 'Could not read', input: text }] }),
  (text) => `Could not read: ${text}`,
];

it("gives a caller's words no say, wherever they are put and however they are quoted", () => {
  const pick = (list) => fc.constantFrom(...list);
  const padding = pick(['', 'x ', 'some words first. ', '"', '\n']);
  const property = fc.property(
    pick(LOADED),
    padding,
    padding,
    pick(PLACES),
    pick(FRAMES),
    pick([200, 400, 404, 422, 500]),
    (words, before, after, place, frame, status) => {
      const outcome = (text) => {
        const { message, body, quotesRequest, ...rest } = judge(status, frame(text), {
          request: place(text),
        });
        return rest;
      };
      expect(outcome(before + words + after)).toEqual(outcome('banana'));
    },
  );
  fc.assert(property, { seed: 1, numRuns: 2000 });
});

it('sees through a quotation that was cut short', () => {
  const request = user(`${'Once upon a time. '.repeat(20)}insufficient balance`);
  expect(
    judge(400, error("Bad [input_value='Once up...me. insufficient balance']"), { request }).reason,
  ).toBe('bad_request');
});

it('sees a phrase that the caller began and the provider finished', () => {
  expect(judge(404, error('API key not found'), { request: { model: 'API key' } }).reason).toBe(
    'model_not_found',
  );
});

it('does not open an error that the caller sent as an object', () => {
  const planted = error('No.', { code: 'invalid_api_key' });
  expect(judge(400, error(`Bad: ${JSON.stringify(planted)}`), { request: user(planted) }).reason).toBe(
    'bad_request',
  );
});

it("reads neither the model's words nor a response's metadata", () => {
  const metadata = { code: 'insufficient_quota', raw: 'invalid api key' };
  expect(judge(200, { response: { metadata, ...error('Oops.') } }).reason).toBe('server_error');
  expect(
    judge(200, { choices: [{ message: { content: 'invalid api key' }, ...error('Oops.') }] }).reason,
  ).toBe('server_error');
  expect(judge(400, error("Tool call validation failed: 'invalid api key'")).reason).toBe('server_error');
});

it('still knows a true error when the prompt talks of it', () => {
  const request = user(
    'What do insufficient_quota, "credit balance is too low" and "maximum context length" mean?',
  );
  const reason = (status, body) => judge(status, body, { request }).reason;
  expect(reason(429, error('No.', { code: 'insufficient_quota' }))).toBe('billing');
  expect(reason(429, error('Error: insufficient_quota'))).toBe('billing');
  expect(reason(400, error('Your credit balance is too low.'))).toBe('billing');
  expect(reason(400, error("This model's maximum context length is 10 tokens."))).toBe('context_overflow');
});

it('still knows a true error when a model is named like it', () => {
  expect(judge(500, error('Error: overloaded'), { request: { model: 'never-overloaded' } }).reason).toBe(
    'overloaded',
  );
});

it('sees such a phrase when the rest of the name came back escaped', () => {
  const request = { model: '"API key' };
  expect(judge(404, error('No \\"API key not found'), { request }).reason).toBe('model_not_found');
});

it('still reads the wait when the prompt says to try again', () => {
  expect(judge(429, error('Please try again in 2s.'), { request: user('try again') }).retryAfterMs).toBe(
    2000,
  );
});

it('goes by codes and status alone when a request has too many strings to search', () => {
  const reason = (count, body) => {
    const stop = Array.from({ length: count }, (_, n) => `s${n}`);
    return judge(400, body, { request: { stop } }).reason;
  };
  expect(reason(49_000, error('Insufficient funds.'))).toBe('billing');
  expect(reason(50_000, error('Insufficient funds.'))).toBe('bad_request');
  expect(reason(50_000, error('No.', { code: 'insufficient_quota' }))).toBe('billing');
});

it('lets only a code blame the key once the request has been released', () => {
  const reason = (body) => judge(200, body, { isReleased: true }).reason;
  expect(reason(error('Crashed on: insufficient balance'))).toBe('server_error');
  expect(reason(error(`Crashed on ${JSON.stringify(error('No.', { code: 401 }))}`))).toBe('server_error');
  expect(reason(error('No.', { code: 'insufficient_quota' }))).toBe('billing');
  expect(reason(error('The engine is overloaded.'))).toBe('overloaded');
});
