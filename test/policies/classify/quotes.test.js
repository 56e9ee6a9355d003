import fc from 'fast-check';
import { expect, it } from 'vitest';
import { error, judge } from './support.js';

const PROMPT = 'Ottoline owes the clinic 4417 pounds';

function quotes(message, content, options) {
  const request = { model: 'gpt-4.1', messages: [{ role: 'user', content }] };
  return judge(503, error(message), { request, ...options }).quotesRequest;
}

it.each([
  ['three words', 'failed near OWES  THE\nCLINIC today', PROMPT],
  ['a number', 'cannot parse 4417', PROMPT],
  ['a quoted word', "unexpected token 'Ottol...'", PROMPT],
  ['a short prompt', 'could not answer Hello today', 'Hello'],
  ['a short prompt in stock words', 'Failed on check your balance', 'Check your balance'],
  ['escaped text', 'bad input caf\\u00e9s here', `We met at two cafés. ${PROMPT}. ${PROMPT}`],
  ['unspaced text', '无法处理我的密码是', '请记住我的密码是一二三'],
  ['an address', 'No route to https://files.example/scan-7', `${PROMPT}, see https://files.example/scan-7`],
  ['words deep in a long prompt', 'Crashed on owes the clinic', 'Lorem ipsum. '.repeat(25_000) + PROMPT],
])('finds %s', (_name, message, content) => {
  expect(quotes(message, content)).toBe(true);
});

const CHATTER = `${PROMPT}. Please try again to write to the server about the error at https://www.example.com/docs. `;

it.each([
  'The server had an error while processing your request. Sorry about that!',
  'Rate limit reached for gpt-4.1 on tokens per min (TPM): Limit 30000. Please try again in 2s.',
  'This user has too many messages in the queue.',
  'Incorrect API key provided. You can find your API key at https://platform.acme.com/account/api-keys.',
])('clears a stock message, however long the prompt: %s', (message) => {
  expect([quotes(message, CHATTER), quotes(message, CHATTER.repeat(3000))]).toEqual([false, false]);
});

it.each([
  ['released', 'hi', { isReleased: true }],
  ['too large to search', 'word '.repeat(250_000), {}],
])('clears only stock words when the request is %s', (_name, content, options) => {
  expect(quotes('The service is unavailable.', content, options)).toBe(false);
  expect(quotes('Failed on "check your balance"', content, options)).toBe(true);
  expect(quotes(`Crashed on ${PROMPT}`, content, options)).toBe(true);
});

it("never clears a caller's mistake", () => {
  expect(judge(400, error('Bad request.')).quotesRequest).not.toBe(false);
});

it('finds any three words of any prompt, plain or as JSON', () => {
  const word = fc.string({ unit: fc.constantFrom(...'bnuZéж密'), minLength: 1 });
  const gap = fc.constantFrom(' ', '\n', '"', '\\ ', '": "', '\t\u0001');
  const words = fc.array(
    fc.tuple(word, gap).map((pair) => pair.join('')),
    { minLength: 3 },
  );
  const property = fc.property(words, fc.nat(), fc.boolean(), (all, pick, asJson) => {
    const start = pick % (all.length - 2);
    const quote = all.slice(start, start + 3).join('');
    return quotes(`Failed on ${asJson ? JSON.stringify(quote) : quote}`, all.join(''));
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});
