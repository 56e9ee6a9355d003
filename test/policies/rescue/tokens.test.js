import fc from 'fast-check';
import { expect, test } from 'vitest';
import { chatEndpoint } from '../../../providers/dialects/chat/index.js';
import { Body, estimatePrompt, estimateText } from '../../../src/core/index.js';

const PROSE = 'The harbour was quiet that morning, and the ferry left a little later than usual. ';
const perCharacter = (text) => estimateText(text) / text.length;
const estimate = (fields) => estimatePrompt(chatEndpoint, Body.of(fields));
const estimateMessage = (message) => estimate({ messages: [message] });
const prompt = (content, rest) => estimate({ messages: [{ role: 'user', content }], ...rest });

test('prose takes a token for every four or five characters', () => {
  expect(1 / perCharacter(PROSE)).toBeGreaterThan(4);
  expect(1 / perCharacter(PROSE)).toBeLessThan(5);
});

test('code, hashes and CJK are denser than prose, and indentation is not', () => {
  expect(perCharacter('if (a[i] !== b.get(k)) { return f(x, 42); }')).toBeGreaterThan(0.3);
  expect(perCharacter('9f86d081884c7d659a2feaa0c55ad015a3bf4f1b')).toBeGreaterThan(0.5);
  expect(perCharacter('今天的会议改到下午三点举行')).toBeGreaterThan(0.7);
  expect(perCharacter(' '.repeat(40))).toBeLessThan(0.1);
});

test('an image costs the same whatever its bytes', () => {
  const image = (url, detail) => prompt([{ type: 'image_url', image_url: { url, detail } }]);
  expect(image(`data:image/png;base64,${'A'.repeat(500_000)}`)).toBe(image('https://example.com/a.png'));
  expect(image('https://example.com/a.png', 'low')).toBeLessThan(image('https://example.com/a.png') / 5);
});

test('encoded data in a part that is not understood counts as a file', () => {
  expect(prompt([{ type: 'hologram', data: 'A'.repeat(500_000) }])).toBeLessThan(1100);
});

test('tools, tool calls and thoughts count', () => {
  const tools = [{ type: 'function', function: { name: 'sail', description: PROSE.repeat(10) } }];
  expect(prompt('Hi', { tools }) - prompt('Hi')).toBeGreaterThan(170);
  const calls = [{ id: 'a', function: { name: 'sail', arguments: PROSE.repeat(10) } }];
  expect(estimateMessage({ role: 'assistant', tool_calls: calls })).toBeGreaterThan(170);
  expect(estimateMessage({ role: 'assistant', reasoning_content: PROSE.repeat(10) })).toBeGreaterThan(170);
});

test('any JSON gets a whole number', () => {
  const message = fc.record({ content: fc.jsonValue(), tool_calls: fc.jsonValue() });
  const messages = fc.oneof(fc.jsonValue(), fc.array(message));
  const isWhole = (value) => Number.isInteger(estimate({ messages: value }));
  fc.assert(fc.property(messages, isWhole), { seed: 4 });
});
