import { describe, expect, it } from 'vitest';
import { packSignature } from '../../../../providers/dialects/common/signatures.js';
import { responsesEndpoint, responsesTarget } from '../../../../providers/dialects/responses/index.js';
import { atOnce, Body, editPrompt, keyOf, textPart, textTurn } from '../../../../src/core/index.js';
import {
  bodyOf,
  dialect,
  functionCall,
  type Json,
  jsonOf,
  message,
  outboundOf,
  read,
  reasoning,
  streamOf,
  targetFor,
} from './support.js';

const USER = { role: 'user', content: 'Save it.' };
const RESULT = { type: 'function_call_output', call_id: 'call_1', output: 'saved' };
const HISTORY = [USER, reasoning('Hm.'), message('Saving.'), functionCall('{}'), RESULT];
const promptOf = (fields: object) => dialect.readPrompt(bodyOf(fields));
const relayed = (fields: object, more = {}) => responsesTarget.relay?.(outboundOf(fields, more)).body as Body;
const translated = (fields: object, more = {}) =>
  jsonOf(
    atOnce<{ body: Body }>(
      responsesTarget.translation?.write(promptOf(fields), outboundOf({}, more)) as never,
    ).body,
  );

describe("a caller's request", () => {
  it('is a turn for each item, and is written back as it came', () => {
    const body = bodyOf({ instructions: 'Be brief.', input: HISTORY, max_output_tokens: 50, odd: 1 });
    expect(dialect.readPrompt(body).turns.map(({ role, index }) => `${role} ${index}`)).toEqual([
      'system undefined',
      'user 0',
      'assistant 1',
      'assistant 2',
      'assistant 3',
      'tool 4',
    ]);
    expect(jsonOf(editPrompt(responsesEndpoint, body, (prompt) => prompt))).toEqual(jsonOf(body));
  });

  it('takes edits: a clipped result keeps its type, and a format can go', () => {
    const call = { type: 'custom_tool_call', call_id: 'c', name: 'exec', input: 'ls' };
    const output = { type: 'custom_tool_call_output', call_id: 'c', output: 'long' };
    const body = bodyOf({
      input: [call, output],
      text: { format: { type: 'json_object' }, verbosity: 'low' },
    });
    const edited = editPrompt(responsesEndpoint, body, (prompt) => ({
      ...prompt,
      options: { ...prompt.options, format: undefined },
      turns: [
        { role: 'assistant', parts: prompt.turns[0]?.parts ?? [] },
        { role: 'tool', parts: [{ kind: 'tool-result', id: 'c', parts: [textPart('short')] }] },
        textTurn('assistant', 'So'),
      ],
    }));
    expect(jsonOf(edited)).toMatchObject({
      input: [call, { ...output, output: 'short' }, { role: 'assistant', content: 'So' }],
      text: { format: { type: 'text' }, verbosity: 'low' },
    });
  });

  it.each([
    [{ previous_response_id: 'resp_1' }, /previous_response_id.*"store"/],
    [{ input: [{ type: 'item_reference', id: 'msg_1' }] }, /item_reference.*"store"/],
    [{ input: [{ type: 'compaction', encrypted_content: 'x' }] }, /compaction/],
    [{ input: [{ role: 'user', content: [{ type: 'input_file', file_id: 'file-1' }] }] }, /file id/],
    [{ tools: [{ type: 'web_search' }], tool_choice: { type: 'web_search' } }, /web_search/],
    [{ tools: [{ type: 'web_search' }], tool_choice: 'required' }, /hosted tool/],
  ])('%j needs its own dialect', (fields, words) => {
    expect(promptOf(fields).needs).toEqual([expect.stringMatching(words)]);
  });

  it('can do without a hosted tool on offer, and a reference to reasoning', () => {
    const prompt = promptOf({
      tools: [{ type: 'web_search' }],
      input: [{ type: 'item_reference', id: 'rs_1' }],
    });
    expect(prompt).toMatchObject({ needs: [], tools: [], leftOut: ['web_search'] });
  });

  it('is refused for nonsense, by its place', () => {
    expect(() => responsesEndpoint.read({ headers: {}, url: '' }, bodyOf({ input: 7 }))).toThrow('"input"');
    expect(() => promptOf({ input: [{ role: 'user', content: [7] }] })).toThrow('input[0].content[0]');
  });
});

describe('a relayed request', () => {
  it('changes only in its model', () => {
    const text =
      '{ "model": "chat", "seed": 12345678901234567890,\n "input": [ {"role":"user","content":"an understudy"} ] }';
    expect(
      relayed({}, { body: Body.parse(Buffer.from(text)) })
        .bytes()
        .toString(),
    ).toBe(text.replace('chat', 'gpt-5'));
  });

  it('loses our ids and the reasoning of other vendors', () => {
    const packed = {
      type: 'reasoning',
      summary: [],
      encrypted_content: packSignature(undefined, 'responses'),
    };
    const plain = { type: 'reasoning', id: 'x', content: [{ type: 'reasoning_text', text: 'Hm.' }] };
    const { id, ...said } = message('Hi.', 'msg_understudy01');
    const input = [
      ...HISTORY,
      packed,
      plain,
      { type: 'item_reference', id: 'rs_understudy01' },
      { id, ...said },
    ];
    expect(jsonOf(relayed({ input })).input).toEqual([...HISTORY, said]);
    expect(jsonOf(relayed({ input: [plain] }, { target: targetFor('gpt-oss-120b') })).input).toEqual([plain]);
  });
});

describe('a translated request', () => {
  it('stores nothing, and says that a tool is not strict', () => {
    const fields = {
      input: HISTORY,
      tools: [{ type: 'function', name: 'save' }],
      max_output_tokens: 1,
      temperature: 0,
    };
    const sent = translated(fields);
    expect(sent).toMatchObject({ store: false, max_output_tokens: 16, tools: [{ strict: false }] });
    expect(sent.input[1].encrypted_content).toBe('sealed');
    expect(JSON.stringify(sent)).not.toMatch(/"id"|temperature/);
  });

  it('gets back the reasoning that a client dropped, under the same key only', () => {
    const events = read(streamOf([reasoning(), functionCall('{}')]), promptOf({}));
    const sessionData = new Map(
      events.flatMap((event) => (event.kind === 'session-data' ? [[event.name, event.text] as const] : [])),
    );
    const sealedFor = (key: string) =>
      translated({ input: [USER, functionCall('{}'), RESULT] }, { sessionData, key: keyOf(key) }).input[1]
        .encrypted_content;
    expect([sealedFor('one'), sealedFor('two')]).toEqual(['sealed', undefined]);
  });
});

describe('a refused request', () => {
  function mended(words: string, fields: object, status = 400): Json {
    const reason = status === 404 ? 'model_not_found' : 'bad_request';
    const workaround = responsesTarget.workarounds.find((each) =>
      each.answers({ reason, status, message: words }),
    );
    const body = workaround?.apply(bodyOf(fields), outboundOf().target);
    return body && jsonOf(body);
  }
  const types = ({ input }: Json) => input.map(({ type, id }: Json) => id ?? type ?? 'user').join(' ');

  it.each([
    [
      'The encrypted content for item rs_1 could not be verified.',
      400,
      'user message function_call function_call_output',
    ],
    ["Item with id 'msg_1' not found.", 404, 'user reasoning message function_call function_call_output'],
    ["Invalid 'input[2].id': 'msg_1'.", 400, 'user reasoning message function_call function_call_output'],
  ])('is mended for: %s', (words, status, wanted) => {
    expect(types(mended(words, { input: HISTORY }, status))).toBe(wanted);
  });

  it('drops reasoning that nothing follows', () => {
    const words = "Item 'rs_1' of type 'reasoning' was provided without its required following item.";
    expect(mended(words, { input: [USER, reasoning(), USER] }).input).toEqual([USER, USER]);
  });

  it("shortens a call's id and its result's alike", () => {
    const call_id = 'x'.repeat(90);
    const { input } = mended("'input[0].call_id' is too long.", {
      input: [
        { ...functionCall('{}'), call_id },
        { ...RESULT, call_id },
      ],
    });
    expect(input[0].call_id).toMatch(/^\w{1,64}$/);
    expect(input[1].call_id).toBe(input[0].call_id);
  });

  it('asks for no summary where the account may not have one', () => {
    const words = 'Your organization must be verified to generate reasoning summaries.';
    expect(mended(words, { reasoning: { effort: 'low', summary: 'auto' } }).reasoning).toEqual({
      effort: 'low',
    });
  });
});
