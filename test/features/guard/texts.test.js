import { expect, it } from 'vitest';
import { packSignature } from '../../../providers/dialects/common/signatures.js';
import { summaryIn, summaryItem } from '../../../providers/dialects/responses/summary-item.js';
import { atOnce } from '../../../src/core/index.js';
import { Texts } from '../../../src/features/guard/texts.js';

const read = (body) => atOnce(Texts.in(typeof body === 'string' ? body : JSON.stringify(body)));

it.each([
  [
    'Chat Completions',
    {
      model: 'my model',
      user: 'Ann Lee',
      reasoning_effort: 'high',
      messages: [
        {
          role: 'user',
          content: [
            { type: 'text', text: 'one' },
            { type: 'image_url', image_url: { url: 'data:image/png;base64,AAAA', detail: 'low' } },
          ],
        },
        {
          role: 'assistant',
          content: '',
          tool_calls: [
            {
              id: 'c',
              type: 'function',
              function: { name: 'f', arguments: '{"id":"two","n":[345],"a@b.c":null}' },
            },
          ],
        },
        { role: 'assistant', function_call: { name: 'f', arguments: '{"cut' } },
        { role: 'tool', tool_call_id: 'c', content: 'three', unheard_of: 'four' },
      ],
      tools: [
        {
          type: 'function',
          function: { name: 'f', description: 'Does it.', parameters: { type: 'object' } },
        },
      ],
    },
    ['Does it.', 'one', 'two', '345', 'a@b.c', '{"cut', 'three', 'four'],
  ],
  [
    'Messages',
    {
      messages: [
        {
          role: 'assistant',
          content: [
            { type: 'thinking', thinking: 'one', signature: 'c2ln' },
            { type: 'tool_use', id: 't', name: 'f', input: { type: 'two' } },
          ],
        },
        {
          role: 'user',
          content: [
            { type: 'tool_result', tool_use_id: 't', content: 'three' },
            { type: 'document', source: { data: 'four', media_type: 'text/plain', type: 'text' } },
            { type: 'image', source: { type: 'base64', media_type: 'image/png', data: 'AAAA' } },
          ],
        },
      ],
      system: [{ type: 'text', text: 'first', cache_control: { type: 'ephemeral', ttl: '1h' } }],
    },
    ['first', 'one', 'two', 'three', 'four'],
  ],
  [
    'Responses',
    {
      instructions: 'first',
      text: { verbosity: 'low' },
      prompt: { id: 'p', variables: { name: 'one' } },
      input: [
        { type: 'reasoning', id: 'r', encrypted_content: 'abc', summary: [] },
        { type: 'custom_tool_call', call_id: 'c', name: 'f', input: 'two' },
        { type: 'function_call_output', call_id: 'c', status: 'completed', output: 'three' },
      ],
    },
    ['first', 'one', 'two', 'three'],
  ],
  [
    'Gemini',
    {
      generateContentRequest: {
        contents: [
          {
            role: 'model',
            parts: [{ functionCall: { name: 'f', args: { url: 'one' } }, thoughtSignature: 'c2ln' }],
          },
          {
            parts: [
              { functionResponse: { name: 'f', response: { result: 'two' } } },
              { inlineData: { mimeType: 'image/png', data: 'AAAA' } },
            ],
          },
        ],
        systemInstruction: { parts: [{ text: 'first' }] },
      },
    },
    ['first', 'one', 'two'],
  ],
  ['a field that is given twice', '{"input":"one","\\u0069nput":["\\u0074wo"]}', ['one', 'two']],
  [
    'prose in a field that nobody knows',
    { extra: { mode: 'fast', hint: 'two words', other: '秘密' } },
    ['two words', '秘密'],
  ],
])('finds the texts of %s, and rewrites each in its place', (_, body, texts) => {
  const found = read(body);
  expect(found.all).toEqual(texts);
  const awkward = texts.map((_, at) => `"${at}" \\ \n $& é`);
  expect(read(found.replacedBy(awkward)).all).toEqual(awkward);
});

it('reads and rewrites a summary of ours, which any caller could have packed', () => {
  const found = read({
    input: [summaryItem('Write to Ann.'), { type: 'compaction', encrypted_content: 'gAAAA' }],
  });
  expect(found.all).toEqual(['Write to Ann.']);
  expect(summaryIn(JSON.parse(found.replacedBy(['Write to ***.'])).input[0])).toMatch(/\nWrite to \*{3}\.$/);
});

it('reads and rewrites the reasoning that is packed in a signature', () => {
  const thinking = (text, end = '') => {
    const value = JSON.stringify([{ type: 'reasoning.text', text }]);
    const signature = packSignature({ dialect: 'chat', value }, 'messages') + end;
    return { messages: [{ role: 'assistant', content: [{ type: 'thinking', thinking: '', signature }] }] };
  };
  const found = read(thinking('Ann'));
  expect([found.all, JSON.parse(found.replacedBy(['***']))]).toEqual([['Ann'], thinking('***')]);
  expect(() => read(thinking('Ann', '秘密'))).toThrow('damaged');
});

it('changes no byte outside the texts that were rewritten', () => {
  const json = (text) =>
    `{ "seed": 12345678901234567890, "input": ["caf\\u00e9", {"arguments": "{\\"9\\": 1.0, \\"a\\": \\"${text}\\"}"}] }`;
  const found = read(json('old'));
  expect(found.replacedBy(found.all.map((text) => text.replace('old', 'new')))).toBe(json('new'));
});

it.each([
  [{ input: [[1, 2]] }, /token ids/],
  [{ prompt: [1, 2] }, /token ids/],
  [{ input: Array(100_001).fill('a') }, /over 100000/],
  ['{"input":"\\q"}', /not valid JSON/],
])('refuses what it cannot read: case %#', (body, cause) => {
  expect(() => read(body)).toThrow(cause);
});
