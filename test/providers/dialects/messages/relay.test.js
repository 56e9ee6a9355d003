import fc from 'fast-check';
import { describe, expect, it, vi } from 'vitest';
import { packSignature } from '../../../../providers/dialects/common/signatures.js';
import { messagesTarget } from '../../../../providers/dialects/messages/index.js';
import { Body } from '../../../../src/core/index.js';
import { check, MODELS, signatureOf } from '../../fakes/anthropic-rules.js';
import {
  assistant,
  bodyOf,
  CITY,
  HAIKU,
  HI,
  jsonOf,
  OPUS,
  outbound,
  result,
  text,
  thought,
  use,
  user,
  WEATHER,
  workAround,
} from './support.js';

const BUDGET = { type: 'enabled', budget_tokens: 2000 };
const CLEARING = { edits: [{ type: 'clear_thinking_20251015', keep: 'all' }] };
const FOREIGN = thought('Hm', packSignature({ dialect: 'gemini', value: 'g' }, 'messages'));
const relayed = (model, request) => messagesTarget.relay(outbound(model, { body: bodyOf(request) })).body;
const relay = (model, request) => jsonOf(relayed(model, request));
const loop = (id, ...before) => [HI, assistant(...before, use(id)), user(result(id))];

describe('a relayed request', () => {
  it.each([undefined, 1])(
    "of Claude's own history changes only in its model, and is not parsed",
    (indent) => {
      const request = {
        model: 'chat',
        max_tokens: 4000,
        thinking: BUDGET,
        messages: loop('toolu_1', thought('Hm')),
        future: 1,
      };
      const json = JSON.stringify(request, null, indent);
      const get = vi.spyOn(Body.prototype, 'get');
      expect(relayed(HAIKU, json).bytes().toString()).toBe(json.replace('"chat"', `"${HAIKU}"`));
      expect(get).not.toHaveBeenCalledWith('messages');
      get.mockRestore();
    },
  );

  it.each([FOREIGN, thought('Hm', '')])(
    'loses %j, and with it a budget that cannot begin midway',
    (block) => {
      const json = relay(HAIKU, {
        thinking: BUDGET,
        context_management: CLEARING,
        messages: loop('toolu_1', block),
      });
      expect(json).toEqual({ model: HAIKU, max_tokens: 4000, messages: loop('toolu_1') });
    },
  );

  it('thinks again at the next question', () => {
    const messages = [...loop('call_1', FOREIGN), assistant(text('Sunny.')), HI];
    expect(relay(HAIKU, { thinking: BUDGET, messages }).thinking).toEqual(BUDGET);
  });

  it('gives another server its unsigned thoughts back', () => {
    const messages = loop('call_1', thought('Hm', ''));
    expect(relay('qwen3', { messages }).messages).toEqual(messages);
  });

  it('has the thought of a resumed turn put first', () => {
    const { messages } = relay(HAIKU, { messages: loop('toolu_1', text('So'), thought('Hm')) });
    expect(messages).toEqual(loop('toolu_1', thought('Hm'), text('So')));
  });

  it('is left to a caller who names the very model', () => {
    const request = { model: HAIKU, thinking: { type: 'adaptive' } };
    expect(relay(HAIKU, request)).toEqual(jsonOf(bodyOf(request)));
  });

  it('for a newer Claude is fitted to an older one', () => {
    const tides = { ...WEATHER, name: 'tides' };
    const addition = { type: 'tool_addition', tool: { type: 'tool_reference', name: 'tides' } };
    const request = {
      max_tokens: 128_000,
      thinking: { type: 'adaptive', display: 'omitted' },
      output_config: { effort: 'medium' },
      tools: [{ ...tides, defer_loading: true }],
      messages: [
        HI,
        { role: 'system', content: [text('Later'), addition], output_config: { effort: 'low' } },
      ],
    };
    expect(relay(HAIKU, request)).toEqual({
      model: HAIKU,
      max_tokens: 64_000,
      thinking: { type: 'enabled', budget_tokens: 8192, display: 'omitted' },
      tools: [tides],
      messages: [user(text('Hi'), text('Later'))],
    });
  });

  it('for an older Claude is fitted to a newer one', () => {
    const { thinking, output_config, temperature } = relay(OPUS, { thinking: BUDGET, temperature: 1 });
    expect([thinking.type, output_config, temperature]).toEqual(['adaptive', { effort: 'low' }, undefined]);
  });

  it('keeps its budget under a limit that was lowered', () => {
    expect(relay(HAIKU, { thinking: { ...BUDGET, budget_tokens: 31_999 } }).thinking).toEqual(BUDGET);
  });

  it('passes betas on, and never a key or an account', () => {
    const names = [
      'anthropic-beta',
      'anthropic-version',
      'x-claude-code-session-id',
      'x-api-key',
      'authorization',
      'anthropic-workspace-id',
    ];
    expect(names.filter((name) => messagesTarget.protocolHeaders.test(name))).toEqual(names.slice(0, 3));
  });
});

describe.each(MODELS)('%s', (model) => {
  const own = thought('Mine', signatureOf({ model }, 'Mine'));
  const some = (...items) => fc.array(fc.constantFrom(...items), { maxLength: 3 });
  const step = fc
    .tuple(
      some(FOREIGN, own, thought('Hm', ''), text('So'), text('\n\n')),
      some('call_0', 'functions.weather:0', 'x'.repeat(80)),
      fc.boolean(),
    )
    .map(([said, ids, instructs]) => [
      assistant(...said, ...ids.map((id) => use(id)), ...(ids.length ? [] : [text('Done')])),
      ids.length ? user(...ids.map((id) => result(id))) : HI,
      ...(instructs ? [{ role: 'system', content: 'Later' }] : []),
    ]);
  const requests = fc.record({
    messages: fc
      .array(step, { maxLength: 4 })
      .map((steps) => [HI, assistant(FOREIGN, text('Hello')), HI, ...steps.flat()]),
    thinking: fc.constantFrom(undefined, BUDGET, { type: 'adaptive' }, { type: 'disabled' }),
    output_config: fc.constantFrom(undefined, { effort: 'xhigh' }),
    max_tokens: fc.constantFrom(1, 2000, 128_000),
  });

  it('accepts any history that other vendors wrote, with settings for any Claude', () => {
    const holds = (request) => {
      const json = relay(model, request);
      check(json);
      for (const mark of ['"tool_use"', '"tool_result"', '"So"', '"Later"'])
        expect(JSON.stringify(json).split(mark).length).toBe(JSON.stringify(request).split(mark).length);
    };
    fc.assert(fc.property(requests, holds), { seed: 5, numRuns: 200 });
  });
});

describe('a refusal', () => {
  function served(model, request) {
    let body = relayed(model, { model, ...request });
    for (let tries = 0; ; tries++) {
      try {
        check(jsonOf(body));
        return jsonOf(body);
      } catch (refusal) {
        body = tries === 0 && workAround(body, refusal.message);
        if (!body) throw refusal;
      }
    }
  }

  it.each([
    [
      'a union at the top of a schema',
      HAIKU,
      { tools: [{ ...WEATHER, input_schema: { type: 'object', anyOf: [CITY] } }] },
    ],
    ['a system message', HAIKU, { messages: [HI, { role: 'system', content: 'Later' }] }],
    [
      "another account's signature",
      HAIKU,
      { thinking: BUDGET, context_management: CLEARING, messages: loop('toolu_1', thought('Hm')) },
    ],
    ['a way of thinking', HAIKU, { thinking: { type: 'adaptive' } }],
    ['an effort', HAIKU, { output_config: { effort: 'low' } }],
    ['a prefill', OPUS, { messages: [HI, assistant(text('Well,'))] }],
    ['white space after a prefill', HAIKU, { messages: [HI, assistant(text('Well, '))] }],
    ['empty turns', HAIKU, { messages: [HI, assistant(), user(text(''), text('So?'))] }],
  ])('of %s is worked round in one try', (_, model, request) => {
    expect(served(model, request)).not.toEqual(jsonOf(bodyOf({ model, ...request })));
  });

  it('of calls and results that do not pair is worked round, and no words are lost', () => {
    const messages = [
      user(result('gone', 'Rain')),
      assistant(use('a'), use('b')),
      user(text('So?')),
      user(result('b', 'Fog')),
    ];
    expect(JSON.stringify(served(HAIKU, { messages }))).toMatch(/Rain.*no result.*Fog.*So\?/);
  });

  it.each([
    ["role 'system' is not supported on this model", true],
    ["messages.2: role 'system' must follow a user turn", false],
  ])('that says "%s" is remembered: %s', (message, isLasting) => {
    const first = messagesTarget.workarounds.find((one) => one.answers({ reason: 'bad_request', message }));
    expect(first.isLasting).toBe(isLasting);
  });

  it('has no workaround where nothing can be changed', () => {
    expect(
      messagesTarget.workarounds.map((workaround) => workaround.apply(bodyOf({}))).filter(Boolean),
    ).toEqual([]);
  });
});
