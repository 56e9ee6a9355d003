import { describe, expect, test } from 'vitest';
import { answers, beginStream, isDown, refuses, sse } from '../../support/upstream.js';
import { saying, startWatched } from './support.js';

const PROMPT = 'Ottoline owes the clinic 4417 pounds';
const HUGE = 'word '.repeat(300_000);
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

  test('if the request is too large to search, and its words are not stock ones', async () => {
    const { text, message } = await statusAfter(refuses(503, 'No room for Ottoline'), saying(HUGE + PROMPT));
    expect(message).toBeNull();
    expect(text).not.toContain('Ottoline');
  });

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
  ])('if it repeats %s', async (_name, message, content) => {
    expect((await statusAfter(refuses(503, message), saying(content))).message).toBeNull();
  });
});

describe("a provider's other messages", () => {
  test('are shown, also when a stream went on to commit elsewhere', async () => {
    const { message } = await statusAfter(isDown, { ...saying(PROMPT), stream: true });
    expect(message).toBe('The service is unavailable.');
  });

  test('are shown for a huge request if they are stock ones', async () => {
    expect((await statusAfter(isDown, saying(HUGE))).message).toBe('The service is unavailable.');
  });

  test.each([
    'The server had an error while processing your request.',
    'Rate limit reached for a-model on tokens per min (TPM): Limit 30000. Please try again in 2s.',
    'This user has too many messages in the queue.',
  ])('are shown though they share a word with the prompt: %s', async (message) => {
    const body = saying(`${PROMPT}. Please write to the server about the error.`);
    expect((await statusAfter(refuses(503, message), body)).message).toBe(message);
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
