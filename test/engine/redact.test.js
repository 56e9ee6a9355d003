import { expect, test } from 'vitest';
import { resolveConfig } from '../../src/config/index.js';
import { redact } from '../../src/engine/redact.js';

const KEY = 'sk/secret+0123456789=';

function redactFor(text, provider) {
  const input = { providers: { a: { type: 'openai', keys: [KEY], ...provider } }, routes: { chat: ['a/m'] } };
  const [target] = resolveConfig(input, { env: {} }).routes.get('chat').targets;
  return redact(text, { target, key: target.provider.keys[0] });
}

test.each([
  KEY,
  'sk\\/secret\\u002B0123456789\\u003d',
  'sk\\\\\\/secret\\\\u002b0123456789=',
  'sk%2Fsecret%2b0123456789%3D',
])('a key spelt %s is taken out', (spelling) => {
  expect(redactFor(`{"message":"Bad key ${spelling}."}`)).toBe('{"message":"Bad key [redacted]."}');
});

test.each([
  ['a cookie', { headers: { cookie: 'session=0123456789abcdef' } }, 'session=0123456789abcdef'],
  ['a bearer token', { headers: { 'x-auth': 'Bearer gateway-0123456789' } }, 'gateway-0123456789'],
  ['a key in the query', { base_url: 'http://127.0.0.1:1/v1?key=clé-0123456789' }, 'cl%C3%A9-0123456789'],
  ['a key that begins with another', { keys: [KEY, `${KEY}more`] }, `${KEY}more`],
  ['a very long token', { keys: ['ab/c+d'.repeat(1000)] }, 'ab/c+d'.repeat(1000)],
])('%s is taken out', (_name, provider, secret) => {
  expect(redactFor(`Got ${secret}.`, provider)).toBe('Got [redacted].');
});

test('a placeholder key, and the escapes around it, are left alone', () => {
  const text = 'There is none \\u002b nothing';
  expect(redactFor(text, { keys: ['none'] })).toBe(text);
});
