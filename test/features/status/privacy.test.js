import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { mayQuote } from '../../../src/features/status/quotes.js';
import { answers, beginStream, isDown, refuses, sse } from '../../support/upstream.js';
import { saying, startWatched } from './support.js';

const PROMPT = 'Ottoline owes the clinic 4417 pounds';
const ONE_TRY = { route: { retry: false } };

async function statusAfter(script, body = saying(PROMPT)) {
  const { proxy, status } = await startWatched({ a: script, b: answers('Fine.') }, ONE_TRY);
  await proxy.chat(body);
  const snapshot = await status();
  return { text: JSON.stringify(snapshot), message: snapshot.requests[0].attempts[0].message };
}

describe('a message is withheld', () => {
  test.each([
    ["for a caller's mistake", refuses(400, 'Something is wrong.')],
    ['for a misfit', refuses(400, 'Too long.', { code: 'context_length_exceeded' })],
    ['if an outage quotes the prompt', refuses(500, `Crashed on ${PROMPT}`)],
    ['if a refused key quotes the prompt', refuses(401, `Incorrect API key for ${PROMPT}`)],
  ])('%s', async (_name, script) => {
    const { text, message } = await statusAfter(script);
    expect(message).toBeNull();
    expect(text).not.toContain('Ottoline');
  });

  test('once a stream has forgotten the request that it could be compared with', async () => {
    const breaksOff = async (call, response) => {
      await beginStream(call, response, 'Well ');
      response.end(sse({ error: { message: `Crashed on ${PROMPT}`, type: 'server_error' } }));
    };
    const { text, message } = await statusAfter(breaksOff, { ...saying(PROMPT), stream: true });
    expect(message).toBeNull();
    expect(text).not.toContain('Ottoline');
  });

  test('if the request is too large to search', async () => {
    expect((await statusAfter(isDown, saying('x'.repeat(256 * 1024)))).message).toBeNull();
  });
});

describe("a provider's other messages", () => {
  test('are shown, also when a stream went on to commit elsewhere', async () => {
    const { message } = await statusAfter(isDown, { ...saying(PROMPT), stream: true });
    expect(message).toBe('The service is unavailable.');
  });

  test('are capped', async () => {
    expect((await statusAfter(refuses(503, 'Down. '.repeat(500)))).message).toHaveLength(240);
  });

  test('show no key, whole or masked', async () => {
    const { text, message } = await statusAfter(
      refuses(401, 'Incorrect API key sk-a-0123456789 or sk-a-***6789'),
    );
    expect(message).toBe('Incorrect API key [redacted] or [redacted]');
    expect(text).not.toContain('sk-a-');
  });
});

describe('mayQuote', () => {
  const requestOf = (content) => JSON.stringify({ model: 'gpt-4.1', ...saying(content) });

  test.each([
    ['three words', 'failed near OWES  THE\nCLINIC today', PROMPT],
    ['a number', 'cannot parse 4417', PROMPT],
    ['a quoted word', "unexpected token 'Ottol...'", PROMPT],
    ['a short prompt', 'could not answer Hello today', 'Hello'],
    [
      'escaped text',
      'bad input caf\\u00e9s here',
      'We met at two cafés and talked for a good long while about this and that',
    ],
    ['unspaced text', '无法处理我的密码是', '请记住我的密码是一二三'],
  ])('finds %s', (_name, message, content) => {
    expect(mayQuote(message, requestOf(content))).toBe(true);
  });

  test.each([
    'The server had an error while processing your request.',
    'Rate limit reached for gpt-4.1 on tokens per min (TPM): Limit 30000. Please try again in 2s.',
    'This user has too many messages in the queue.',
  ])('lets through: %s', (message) => {
    expect(mayQuote(message, requestOf(`${PROMPT}. Please write to the server about the error.`))).toBe(
      false,
    );
  });

  test('finds any three words of any prompt, plain or as JSON', () => {
    const word = fc.string({ unit: fc.constantFrom(...'abnu09Zéж密'), minLength: 1 });
    const gap = fc.constantFrom(' ', '\n', '"', '\\ ', '": "', '\t\u0001');
    const words = fc.array(
      fc.tuple(word, gap).map((pair) => pair.join('')),
      { minLength: 3 },
    );
    fc.assert(
      fc.property(words, fc.nat(), fc.boolean(), (all, pick, asJson) => {
        const start = pick % (all.length - 2);
        const quote = all.slice(start, start + 3).join('');
        return mayQuote(`Failed on ${asJson ? JSON.stringify(quote) : quote}`, requestOf(all.join('')));
      }),
      { seed: 1, numRuns: 500 },
    );
  });
});
