import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { chatTarget } from '../../../../providers/dialects/chat/index.js';
import { Answer, atOnce } from '../../../../src/core/index.js';
import { call, chunk, ending, framesOf, outbound, promptOf, tool } from './support.js';

const USAGE = { prompt_tokens: 9, completion_tokens: 2 };
const readerFor = (request, settings, prompt) =>
  chatTarget.reader(outbound('vllm/m', { stream: true, ...request }, settings), prompt);
const read = (chunks, ...rest) => framesOf(readerFor(...rest), chunks).flatMap(({ events }) => events);
const answer = (...given) => Answer.of(read(...given));
const calls = (...deltas) => chunk({ tool_calls: deltas });
const args = (index, text) => calls({ index, function: { arguments: text } });
const callsIn = ({ parts }) => parts.map(({ id, name, text }) => [id, name, text]);
const whole = (choice, outer) => readerFor().whole({ choices: [choice], ...outer });

describe('a stream', () => {
  it('gives thoughts, text and calls as parts that never overlap, however the calls interleave', () => {
    const holds = (texts, order) => {
      const jsons = texts.map((text) => JSON.stringify({ text }));
      const left = jsons.map((json) => json.match(/.{1,3}/gsu));
      const pieces = [
        ...order.map((n) => n % left.length),
        ...left.flatMap((all, index) => all.map(() => index)),
      ];
      const events = read([
        ...['H', 'm'].map((reasoning) => chunk({ reasoning })),
        ...['A', '\n"é"'].map((content) => chunk({ content })),
        calls(...jsons.map((_, index) => ({ index, ...call(`id${index}`, '') }))),
        ...pieces.map((index) => args(index, left[index].shift() ?? '')),
        ending('tool_calls'),
      ]);
      expect(Answer.of(events).parts.map(({ text }) => text)).toEqual(['Hm', 'A\n"é"', ...jsons]);
      const kinds = events.map(({ kind }) => kind).filter((kind) => kind !== 'alive');
      expect(kinds.join(' ')).toMatch(/^start( open( delta)* close)+ finish$/);
    };
    const texts = fc.array(fc.string(), { minLength: 1, maxLength: 3 });
    fc.assert(fc.property(texts, fc.array(fc.nat()), holds), { seed: 3 });
  });

  it.each([
    ['the same index', [calls({ index: 0, ...call('a') }), calls({ index: 0, ...call('b') })], ['a', 'b']],
    ['no index and no id', [calls(call(''), call(''))], ['', '']],
  ])('tells apart calls with %s', (_, chunks, ids) => {
    expect(callsIn(answer([...chunks, ending()]))).toEqual(ids.map((id) => [id, 'weather', '{}']));
  });

  it('joins a name that comes in pieces, and takes arguments that come as an object', () => {
    const pieces = [
      { id: 'a', function: { name: 'wea' } },
      { function: { name: 'ther', arguments: { n: 1 } } },
    ];
    expect(callsIn(answer(pieces.map((piece) => calls({ index: 0, ...piece }))))).toEqual([
      ['a', 'weather', '{"n":1}'],
    ]);
  });

  it('finishes once every choice has, with the worst reason', () => {
    const chunks = [chunk({ content: 'A' }), ending(), chunk({ content: 'B' }, { index: 1 })];
    expect(answer(chunks.slice(0, 2), { n: 2 }).finish).toBeUndefined();
    expect(answer([...chunks, '[DONE]'], { n: 2 }).finish).toBeUndefined();
    const both = answer([...chunks, ending('length', { index: 1 })], { n: 2 });
    expect([both.finish.reason, both.extras[0].isOutput]).toEqual(['length', true]);
  });

  it('finishes at a clean end if the server ignored n', () => {
    expect(answer([chunk({ content: 'A' }), ending(), '[DONE]'], { n: 2 }).finish.reason).toBe('stop');
  });

  it.each([
    [{ delta: { audio: { data: 'AA' } } }, true],
    [{ delta: { function_call: { name: 'f' } } }, true],
    [{ delta: { annotations: [{}] } }, false],
    [{ logprobs: { content: [] } }, false],
  ])('has %j as an extra', (choice, isOutput) => {
    expect(answer([chunk({}, choice)]).extras).toMatchObject([{ isOutput, native: { value: choice } }]);
  });

  it.each([
    { choices: [], usage: USAGE },
    chunk({}, {}, { x_groq: { usage: USAGE } }),
    ending('stop', { usage: USAGE }),
    { error: { message: 'Down' }, usage: USAGE },
  ])('has its usage in %j', (last) => {
    expect(answer([last]).usage).toMatchObject({ prompt: 9, completion: 2 });
  });

  it('marks usage as unasked only where we asked, and the chunk holds nothing else', () => {
    const isUnasked = (last, request) =>
      read([chunk({ content: 'A' }), ending(), last], request, { streamUsage: true }).at(-1).isUnasked;
    expect(isUnasked({ choices: [], usage: USAGE })).toBe(true);
    expect(isUnasked(chunk({ content: '' }, {}, { usage: USAGE }))).toBe(true);
    expect(isUnasked(chunk({ content: 'B' }, {}, { usage: USAGE }))).toBe(false);
    expect(isUnasked({ choices: [], usage: USAGE }, { stream_options: { include_usage: true } })).toBe(false);
  });

  it("gives another dialect's caller a gateway's signature before the call, and the tool's full name", () => {
    const name = 'n'.repeat(80);
    const prompt = promptOf({ tools: [tool(name)] });
    const { body } = atOnce(chatTarget.translation.write(prompt, outbound('vllm/m')));
    const detail = (more) => chunk({ reasoning_details: [{ type: 'reasoning.text', index: 0, ...more }] });
    const calling = calls({ index: 0, ...call('a', '{}', body.get('tools')[0].function.name) });
    const chunks = [detail({ text: 'H' }), detail({ text: 'm' }), detail({ signature: 's' }), calling];
    const [thought, made] = answer(chunks, {}, {}, prompt).parts;
    expect(JSON.parse(thought.signature.value)).toMatchObject([{ text: 'Hm', signature: 's' }]);
    expect(made.name).toBe(name);
  });
});

describe('a reply', () => {
  it.each([
    [{ finish_reason: null }, 'stop'],
    [{ finish_reason: 'eos' }, 'stop'],
    [{ finish_reason: 'model_length' }, 'length'],
    [{ finish_reason: 'model_context_window_exceeded' }, 'overflow'],
    [{ finish_reason: 'stop', native_finish_reason: 'pause_turn' }, 'paused'],
    [{ finish_reason: 'tool_calls', native_finish_reason: 'MAX_TOKENS' }, 'length'],
    [{ finish_reason: 'stop', message: { tool_calls: [call('a')] } }, 'tool_calls'],
    [{ finish_reason: 'content_filter', message: undefined }, 'content_filter'],
  ])('with %j finishes as %s', (choice, reason) => {
    expect(Answer.of(whole({ message: { content: 'A' }, ...choice })).finish.reason).toBe(reason);
  });

  it.each([
    [{ finish_reason: 'error' }, 'server_error'],
    [{ finish_reason: 'insufficient_system_resource' }, 'overloaded'],
    [{ finish_reason: 'stop', native_finish_reason: 'network_error' }, 'server_error'],
    [{ message: undefined }, 'empty_reply'],
    [{ error: { message: 'Down' } }, undefined],
  ])('with %j is an error', (choice, reason) => {
    const events = whole({ message: { content: 'A' }, ...choice });
    expect(events.map(({ kind, error }) => [kind, error?.reason])).toEqual([['error', reason]]);
  });

  it.each([
    [{ num_cached_tokens: 4 }, { cached: 4 }],
    [{ cached_tokens: 4 }, { cached: 4 }],
    [{ cost: 0.5 }, { cost: 0.5 }],
    [{ cost: 0.5, is_byok: true, cost_details: { upstream_inference_cost: 2 } }, { cost: 2.5 }],
  ])('with %j in its usage counts it', (fields, expected) => {
    expect(Answer.of(whole({ message: {} }, { usage: { ...USAGE, ...fields } })).usage).toMatchObject(
      expected,
    );
  });

  it('is read without throwing, whatever is put in its fields', () => {
    const junk = fc.jsonValue({ maxDepth: 2 });
    const some = (...names) => fc.dictionary(fc.constantFrom(...names), junk);
    const said = some('content', 'refusal', 'tool_calls', 'reasoning', 'reasoning_details', 'audio');
    const holds = (message, choice, outer) => {
      const reply = { choices: [{ message, delta: message, ...choice }], ...outer };
      expect(readerFor().whole(reply).length).toBeGreaterThan(0);
      readerFor({}, {}, promptOf()).event(reply);
    };
    const choice = some('index', 'finish_reason', 'logprobs', 'usage');
    fc.assert(fc.property(said, choice, some('id', 'usage', 'x_groq'), holds), { seed: 3, numRuns: 200 });
  });
});
