import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { chatEndpoint, chatTarget } from '../../../../providers/dialects/chat/index.js';
import { atOnce, BadRequest, textTurn } from '../../../../src/core/index.js';
import { openai } from '../../fakes/openai.js';
import {
  assistant,
  bodyOf,
  call,
  calling,
  image,
  jsonOf,
  outbound,
  PNG,
  promptOf,
  result,
  system,
  tool,
  toolTurn,
  user,
  WEATHER,
} from './support.js';

const { writePrompt, instruct } = chatEndpoint.dialect;
const RUNS = { seed: 5, numRuns: 250 };
const PICTURE = image(`data:image/png;base64,${PNG}`);
const file = (file) => ({ type: 'file', file });
const translate = (prompt, id = 'vllm/m', request) =>
  atOnce(chatTarget.translation.write(prompt, outbound(id, request))).body;
const translated = (request, id) => jsonOf(translate(promptOf(request), id, request));

const words = fc.oneof(fc.constantFrom('', ' '), fc.string({ unit: 'grapheme', maxLength: 12 }));
const textPart = words.map((text) => ({ type: 'text', text }));
const texts = fc.oneof(words, fc.array(textPart, { maxLength: 3 }));
const anything = fc.oneof(words, fc.array(fc.oneof(textPart, fc.constant(PICTURE)), { maxLength: 3 }));
const id = fc.constantFrom('call_0', 'functions.weather:0', 'x'.repeat(50), '');
const calls = fc
  .array(id, { minLength: 1, maxLength: 3 })
  .map((ids) => calling(...ids.map((id) => call(id))));
const message = fc.oneof(
  texts.map(system),
  texts.map(assistant),
  anything.map(user),
  calls,
  fc.tuple(id, anything).map((given) => result(...given)),
);
const history = fc.array(message, { minLength: 1, maxLength: 8 });

describe('reading a request', () => {
  it.each([
    [{ n: 2 }, 'n above 1'],
    [{ logprobs: true }, 'logprobs'],
    [{ logit_bias: { 1: 5 } }, 'logit_bias'],
    [{ modalities: ['text', 'audio'] }, 'output other than text'],
    [{ web_search_options: {} }, 'web_search_options'],
    [{ functions: [WEATHER.function] }, 'legacy function calls'],
    [{ tools: [{ type: 'browser_search' }] }, 'tools of type "browser_search"'],
    [{ reasoning_effort: 'hgih' }, 'a reasoning_effort of "hgih"'],
    [{ messages: [{ role: 'ipython', content: '1' }] }, 'a message whose role is "ipython"'],
    [{ messages: [user([{ type: 'video_url', video_url: {} }])] }, 'content of type "video_url"'],
    [{ messages: [user([file({ file_id: 'f' })])] }, 'a file uploaded to another provider'],
    [{ messages: [system([PICTURE])] }, 'media in a system message'],
    [{ messages: [assistant([{ type: 'thinking', thinking: 'Hm' }])] }, undefined],
    [{ n: 1, logprobs: false, logit_bias: {}, modalities: ['text'], tools: null, stop: null }, undefined],
  ])('with %j needs %s', (request, need) => {
    expect(promptOf(request).needs).toEqual(need ? [need] : []);
  });

  it('offers a custom tool as a function of one string, and wraps its calls', () => {
    const format = { type: 'grammar', grammar: { syntax: 'lark', definition: 'start: "x"' } };
    const { tools, turns } = promptOf({
      tools: [{ type: 'custom', custom: { name: 'patch', format } }],
      messages: [calling({ id: 'a', type: 'custom', custom: { name: 'patch', input: 'x' } })],
    });
    expect(tools).toMatchObject([
      { description: expect.stringContaining('start: "x"'), schema: { required: ['input'] } },
    ]);
    expect(turns[0].parts[0].text).toBe('{"input":"x"}');
  });

  it('says which field is wrong', () => {
    expect(() => promptOf({ messages: [user('Hi'), user([{ type: 'text', text: 5 }])] })).toThrow(
      '"messages[1].content[0].text" must be a string.',
    );
  });

  it('succeeds or finds a bad request, whatever is put anywhere in it', () => {
    const places = (value) =>
      value && typeof value === 'object'
        ? Object.keys(value).flatMap((key) => [[value, key], ...places(value[key])])
        : [];
    const holds = (messages, place, junk) => {
      const request = JSON.parse(
        JSON.stringify({ messages, tools: [WEATHER], tool_choice: WEATHER, stop: ['a'] }),
      );
      const [holder, key] = places(request)[place % places(request).length];
      holder[key] = junk;
      try {
        translated(request);
        for (const { apply } of chatTarget.workarounds) apply(bodyOf(request));
      } catch (error) {
        expect(error).toBeInstanceOf(BadRequest);
      }
    };
    fc.assert(fc.property(history, fc.nat(), fc.jsonValue({ maxDepth: 1 }), holds), {
      ...RUNS,
      numRuns: 400,
    });
  });
});

describe('writing a prompt back', () => {
  it('changes nothing that was not edited', () => {
    const holds = (messages) => {
      const body = bodyOf({ messages, response_format: { type: 'regex' }, max_tokens: 5, other: 1 });
      expect(jsonOf(writePrompt(promptOf(body), body))).toEqual(jsonOf(body));
    };
    fc.assert(fc.property(history, holds), RUNS);
  });

  it('spells edited turns as they were read', () => {
    const thinking_blocks = [{ type: 'thinking', thinking: 'Hm', signature: 's' }];
    const signed = { ...call('a'), extra_content: { google: { thought_signature: 'g' } } };
    const messages = [
      { ...user([{ type: 'text', text: 'See' }, PICTURE, file({ file_id: 'f' })]), name: 'Ann' },
      { ...calling(signed), reasoning_content: 'Hm', thinking_blocks },
      result('a'),
    ];
    const prompt = promptOf({ messages });
    const turns = prompt.turns.map(({ native, ...turn }) => turn);
    expect(jsonOf(writePrompt({ ...prompt, turns }, bodyOf())).messages).toEqual(messages);
  });

  it("sets the limit under the caller's name for it, and drops a format", () => {
    const body = bodyOf({ max_completion_tokens: 9, response_format: { type: 'json_object' } });
    const prompt = promptOf(body);
    const options = { ...prompt.options, maxTokens: 4, format: undefined };
    expect(jsonOf(writePrompt({ ...prompt, turns: [textTurn('user', 'On')], options }, body))).toEqual({
      model: 'chat',
      messages: [user('On')],
      max_completion_tokens: 4,
    });
  });

  it("puts an operator's instructions first", () => {
    expect(jsonOf(instruct(bodyOf(), 'Be kind')).messages).toEqual([system('Be kind'), user('Hi')]);
  });
});

describe('a translation', () => {
  it('of any history is accepted, with every word, and every image in a user message', () => {
    const holds = (messages) => {
      const params = translated({ messages });
      openai.answer({ params });
      for (const part of messages.flatMap(({ content }) => content ?? [])) {
        const said = (typeof part === 'string' ? part : (part.text ?? '')).trim();
        expect(JSON.stringify(params)).toContain(JSON.stringify(said).slice(1, -1));
      }
      const images = (list) => JSON.stringify(list).split(PNG).length;
      expect(images(params.messages.filter(({ role }) => role === 'user'))).toBe(images(messages));
    };
    fc.assert(fc.property(history, holds), RUNS);
  });

  it('keeps the big integers and key order of schemas and arguments', () => {
    const schema = '{"type":"object","properties":{"2":{"maximum":12345678901234567891},"1":{"title":"],"}}}';
    const written = '{"2":98765432109876543211,"1":0}';
    const messages = JSON.stringify([user('Hi'), calling(call('a', written)), result('a')]);
    const tools = `[ ${JSON.stringify(WEATHER)} , {"type":"function","function":{"name":"b","parameters":${schema}}} ]`;
    const text = String(translate(promptOf(`{"messages":${messages},"tools":${tools}}`)).bytes());
    expect(text).toContain(schema);
    expect(text).toContain(JSON.stringify(written));
  });

  it.each([
    ['openai/gpt-5', { max_completion_tokens: 9, reasoning_effort: 'max' }],
    ['openai/gpt-4.1', { max_tokens: 9, temperature: 0.5 }],
    ['vllm/m', { max_tokens: 9, temperature: 0.5, reasoning_effort: 'high' }],
  ])('gives %s the options that it takes', (id, expected) => {
    const { model, messages, ...rest } = translated(
      { max_tokens: 9, temperature: 0.5, reasoning_effort: 'max' },
      id,
    );
    expect(rest).toEqual(expected);
  });

  it('asks for strictness only where the model would take the schema', () => {
    const request = { tools: [tool('f', WEATHER.function.parameters, { strict: true })] };
    const strict = (id) => translated(request, id).tools[0].function.strict;
    expect([strict('openai/gpt-5'), strict('vllm/m')]).toEqual([undefined, true]);
  });

  it.each([
    [{ dialect: 'chat', value: '[{"data":"SIGNED"}]', id: 'm' }, 'vllm/m', true],
    [{ dialect: 'chat', value: '[{"data":"SIGNED"}]', id: 'other' }, 'vllm/m', false],
    [{ dialect: 'gemini', value: 'SIGNED' }, 'openai/gemini-3-pro', true],
    [{ dialect: 'gemini', value: 'SIGNED' }, 'vllm/m', false],
    [{ dialect: 'messages', value: 'SIGNED' }, 'vllm/m', false],
  ])('gives %j to %s: %s', (signature, id, isGiven) => {
    const prompt = promptOf({ messages: toolTurn('a') });
    prompt.turns[1].parts.unshift({ kind: 'reasoning', text: '', signature });
    expect(translate(prompt, id).bytes().includes('SIGNED')).toBe(isGiven);
  });

  it('has no room for a link to a document', () => {
    const prompt = promptOf({ messages: [user([file({ file_data: 'https://example.com/a.pdf' })])] });
    expect(chatTarget.translation.lacks(prompt, outbound('vllm/m').target)).toBe(
      'a link to "application/pdf"',
    );
  });
});
