import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { messagesEndpoint, messagesTarget } from '../../../../providers/dialects/messages/index.js';
import { BadRequest, editPrompt, textIn, textPart, textTurn } from '../../../../src/core/index.js';
import {
  assistant,
  bodyOf,
  CITY,
  callPart,
  HAIKU,
  HI,
  jsonOf,
  MARK,
  outbound,
  PNG,
  read,
  result,
  text,
  thought,
  use,
  user,
  WEATHER,
} from './support.js';

const ATTRIBUTION = text('x-anthropic-billing-header: cc_version=2.1; cc_entrypoint=cli;');
const IMAGE = { type: 'image', source: { type: 'base64', media_type: 'image/png', data: PNG } };
const SEARCH = { type: 'web_search_20250305', name: 'web_search' };
const AGENT = {
  system: [ATTRIBUTION, { ...text('Be brief'), ...MARK }],
  messages: [
    { role: 'user', content: 'Hi' },
    { role: 'system', content: 'It is Monday', output_config: { effort: 'low' } },
    assistant(thought('Hm'), use('a', { city: 'Oslo' })),
    user({ ...result('a', [text('Rain'), IMAGE]), is_error: true, ...MARK }, text('So?')),
  ],
  tools: [WEATHER, SEARCH],
  tool_choice: { type: 'any', disable_parallel_tool_use: true },
  thinking: { type: 'adaptive' },
  output_config: { effort: 'max', format: { type: 'json_schema', schema: CITY } },
  stop_sequences: ['END'],
  future_field: 1,
};
const edit = (request, change) => editPrompt(messagesEndpoint, bodyOf(request), change);

describe('a request, read', () => {
  it('gives its turns, tools and options', () => {
    const cache = MARK.cache_control;
    expect(read(AGENT)).toMatchObject({
      turns: [
        { role: 'system', parts: [{ kind: 'opaque' }, { text: 'Be brief', cache }] },
        { role: 'user', index: 0, parts: [textPart('Hi')] },
        { role: 'system', index: 1, parts: [textPart('It is Monday')] },
        {
          role: 'assistant',
          parts: [
            { signature: { dialect: 'messages', value: 'signed Hm' } },
            callPart('a', '{"city":"Oslo"}'),
          ],
        },
        {
          role: 'tool',
          parts: [
            { id: 'a', isError: true, cache, parts: [textPart('Rain'), { type: 'image/png', data: PNG }] },
            textPart('So?'),
          ],
        },
      ],
      tools: [{ name: 'weather', schema: CITY }],
      options: {
        toolChoice: 'required',
        parallelTools: false,
        effort: 'low',
        format: { schema: CITY },
        stop: ['END'],
        maxTokens: 4000,
      },
      leftOut: ['future_field', 'web_search'],
      needs: [],
    });
  });

  it('hides the billing header, even at the head of a longer text', () => {
    expect(textIn(read({ system: `${ATTRIBUTION.text}\nBe brief` }).turns[0].parts)).toBe('Be brief');
  });

  it.each([
    [
      { type: 'enabled', budget_tokens: 1024 },
      { effort: 'low', thinkingBudget: 1024 },
    ],
    [{ type: 'enabled', budget_tokens: 31_999 }, { effort: 'high' }],
    [{ type: 'disabled' }, { effort: 'none' }],
    [undefined, { effort: undefined }],
  ])('takes the thinking %j for %j', (thinking, options) => {
    expect(read({ thinking }).options).toMatchObject(options);
  });

  it.each([
    [{ tools: [SEARCH] }, 'the tool "web_search"'],
    [
      { tools: [WEATHER, SEARCH], tool_choice: { type: 'tool', name: 'web_search' } },
      'the tool "web_search"',
    ],
    [{ tools: [WEATHER, { type: 'bash_20250124', name: 'bash' }] }, 'the tool "bash"'],
    [{ container: 'c' }, 'a container'],
    [{ mcp_servers: [{}] }, 'mcp_servers'],
    [
      { messages: [user({ type: 'image', source: { type: 'file', file_id: 'f' } })] },
      'a file uploaded to another provider',
    ],
    [{ messages: [user({ type: 'hologram' })] }, 'content of type "hologram"'],
  ])('with %j needs %s', (request, need) => {
    expect(read(request).needs).toEqual([need]);
  });

  it('offers a deferred tool once the history has loaded it, or if a hosted search could find it', () => {
    const tools = [WEATHER, { ...WEATHER, name: 'tides', defer_loading: true }];
    const names = (request) => read({ tools, ...request }).tools.map(({ name }) => name);
    const change = (type) => ({
      role: 'system',
      content: [{ type, tool: { type: 'tool_reference', name: 'tides' } }],
    });
    expect(names({})).toEqual(['weather']);
    expect(
      names({ messages: [user(result('a', [{ type: 'tool_reference', tool_name: 'tides' }]))] }),
    ).toContain('tides');
    expect(names({ messages: [HI, change('tool_addition')] })).toContain('tides');
    expect(names({ messages: [HI, change('tool_addition'), change('tool_removal')] })).not.toContain('tides');
    expect(
      names({ tools: [...tools, { type: 'tool_search_tool_bm25_20251119', name: 'search' }] }),
    ).toContain('tides');
  });

  it('keeps big integers exact, and so does an edit', () => {
    const input = '{"id":12345678901234567891}';
    const request = JSON.stringify({ messages: [HI, assistant(use('a', 'INPUT'))] }).replace(
      '"INPUT"',
      input,
    );
    expect(read(request).turns[1].parts[0].text).toBe(input);
    expect(
      edit(request, (prompt) => prompt)
        .bytes()
        .toString(),
    ).toContain(input);
  });

  it('says which field is wrong', () => {
    expect(() => read({ messages: [HI, user({ type: 'text', text: 5 })] })).toThrow(
      '"messages[1].content[0].text" must be a string.',
    );
  });

  it('is served or refused as a bad request, whatever is put anywhere in it', () => {
    const places = (value) =>
      value && typeof value === 'object'
        ? Object.keys(value).flatMap((key) => [[value, key], ...places(value[key])])
        : [];
    const holds = (place, junk) => {
      const request = JSON.parse(JSON.stringify(AGENT));
      const [holder, key] = places(request).at(place % places(request).length);
      holder[key] = junk;
      const body = bodyOf(request);
      const uses = [
        () => edit(request, (prompt) => prompt),
        () => messagesTarget.relay(outbound(HAIKU, { body })),
        ...messagesTarget.workarounds.map((workaround) => () => workaround.apply(body)),
        () => messagesEndpoint.read({ headers: {} }, body),
        ...['summary', 'hasEffects'].map((name) => () => messagesEndpoint[name](body)),
      ];
      for (const use of uses) {
        try {
          use();
        } catch (error) {
          expect(error).toBeInstanceOf(BadRequest);
        }
      }
    };
    fc.assert(fc.property(fc.nat(), fc.jsonValue({ maxDepth: 1 }), holds), { seed: 5, numRuns: 800 });
  });
});

describe('a request, edited', () => {
  it('is the same if nothing was', () => {
    expect(jsonOf(edit(AGENT, (prompt) => prompt))).toEqual(jsonOf(bodyOf(AGENT)));
  });

  it('takes new turns, a new limit and no format, and keeps the rest', () => {
    const added = [
      { role: 'assistant', parts: [textPart(''), textPart('So'), callPart('b', '{"n":1}')] },
      textTurn('user', 'Go on'),
    ];
    const json = jsonOf(
      edit(AGENT, ({ turns, options, ...rest }) => ({
        ...rest,
        turns: [textTurn('system', 'Summary'), ...turns, ...added],
        options: { ...options, maxTokens: 7, format: undefined },
      })),
    );
    expect(json).toEqual({
      ...AGENT,
      model: 'chat',
      max_tokens: 7,
      system: [ATTRIBUTION, text('Summary'), AGENT.system[1]],
      messages: [...AGENT.messages, assistant(text('So'), use('b', { n: 1 })), user(text('Go on'))],
      output_config: { effort: 'max' },
    });
  });

  it("takes an operator's instructions after the billing header, and before the caller's own", () => {
    const system = (request) => jsonOf(messagesEndpoint.dialect.instruct(bodyOf(request), 'Ours')).system;
    expect(system(AGENT)).toEqual([ATTRIBUTION, text('Ours'), AGENT.system[1]]);
    expect(system({ system: 'Theirs' })).toEqual([text('Ours'), text('Theirs')]);
  });
});

it("finds Claude Code's session in its header or its metadata", () => {
  const body = bodyOf({ metadata: { user_id: '{"session_id":"b"}' } });
  const sessionOf = (body, headers) =>
    messagesEndpoint.read({ headers }, body.with({ messages: [{}] })).session;
  expect(sessionOf(body, { 'x-claude-code-session-id': 'a' })).toBe('a');
  expect(sessionOf(body, {})).toBe('b');
  expect(sessionOf(bodyOf({ metadata: { user_id: 'someone' } }), {})).toBeUndefined();
});

it('counts a hosted tool as an effect, and a function as none', () => {
  expect([[SEARCH], [WEATHER]].map((tools) => messagesEndpoint.hasEffects(bodyOf({ tools })))).toEqual([
    true,
    false,
  ]);
});
