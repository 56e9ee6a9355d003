// What used to vanish between a caller and a target of another vendor, through the whole proxy.
import Anthropic from '@anthropic-ai/sdk';
import { describe, expect, test } from 'vitest';
import { HELLO, readReply, startChain, startProxy } from '../support/proxy.js';
import {
  answers,
  completion,
  inOrder,
  isDown,
  refuses,
  sendJson,
  startUpstream,
} from '../support/upstream.js';

const CHAT_ONLY = { endpoints: ['chat'] };
const CLAUDE = { provider: { type: 'anthropic' }, target: { model: 'claude-opus-5-5' } };
const USAGE = { input_tokens: 9, output_tokens: 9 };
const TOOLS = [{ name: 'Bash', input_schema: { type: 'object' } }];
const user = (content) => ({ role: 'user', content });
const text = (words) => ({ type: 'text', text: words });

const respond = async (proxy, body) =>
  readReply(await proxy.post('/v1/responses', { model: 'chat', ...body }));
const ask = async (proxy, body) =>
  readReply(await proxy.post('/v1/messages', { model: 'chat', max_tokens: 99, messages: HELLO, ...body }));
const anthropicOf = ({ url }) => new Anthropic({ baseURL: url, apiKey: 'any', maxRetries: 0 });

/** A Messages server that says one block, as JSON or as a stream. */
function says(block, stop = {}) {
  return ({ number, body }, response) => {
    const head = { id: `msg_${number}`, type: 'message', role: 'assistant', model: body.model, usage: USAGE };
    const delta = { stop_reason: block.type === 'text' ? 'end_turn' : 'tool_use', ...stop };
    if (!body.stream) return sendJson(response, 200, { ...head, content: [block], ...delta });
    const events = [
      { type: 'message_start', message: { ...head, content: [] } },
      { type: 'content_block_start', index: 0, content_block: block },
      { type: 'content_block_stop', index: 0 },
      { type: 'message_delta', delta, usage: USAGE },
      { type: 'message_stop' },
    ];
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    response.end(events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(''));
  };
}

function callsBash(id, message) {
  const tool_calls = [{ id, type: 'function', function: { name: 'Bash', arguments: '{}' } }];
  return (call, response) =>
    sendJson(response, 200, completion(call, { tool_calls, ...message }, 'tool_calls'));
}

const responds = (fields) => (_call, response) => {
  const output = [{ type: 'message', role: 'assistant', content: [{ type: 'output_text', text: 'Hi' }] }];
  sendJson(response, 200, { id: 'resp_1', status: 'completed', output, ...fields });
};

describe('a Responses caller', () => {
  const onChat = (settings) => startChain({ a: answers('Hi') }, { providers: { a: CHAT_ONLY }, ...settings });
  const handover = (task) => ({
    type: 'agent_message',
    author: '/root',
    recipient: '/root/helper',
    content: [{ type: 'encrypted_content', encrypted_content: task }],
  });

  test('hands a sub-agent its task, unless OpenAI has encrypted it', async () => {
    const { proxy, a } = await onChat();
    await respond(proxy, { input: [handover('Sort the mail.')] });
    expect(a.calls[0].body.messages).toEqual([user(expect.stringContaining('Sort the mail.'))]);
    const { status, error } = await respond(proxy, { input: [handover('gAAAAABo')] });
    expect([status, error.message, a.calls.length]).toEqual([400, expect.stringContaining('encrypted'), 1]);
  });

  test('is asked with the last effort that its history sets', async () => {
    const { proxy, a } = await onChat();
    const update = (effort) => ({ type: 'configuration_update', reasoning: { effort } });
    await respond(proxy, {
      reasoning: { effort: 'low' },
      input: [update('medium'), update('high'), ...HELLO],
    });
    expect(a.calls[0].body.reasoning_effort).toBe('high');
  });

  test("is told of the fields and the hosted work that were left out, and not of the target's own params", async () => {
    const { proxy } = await onChat({ targets: { a: { params: { min_p: 0.1 } } } });
    const { headers } = await respond(proxy, {
      novelty: false,
      input: [{ type: 'web_search_call' }, ...HELLO],
    });
    expect(headers['x-understudy-left-out']).toBe('novelty,web_search_call');
  });

  test('steps down from an effort that the model lacks, and remembers it', async () => {
    const refusal = refuses(400, 'Unsupported value.', {
      param: 'reasoning.effort',
      code: 'unsupported_value',
    });
    const { proxy, a } = await startChain({
      a: (call, response) => (call.body.reasoning.effort === 'high' ? responds() : refusal)(call, response),
    });
    for (const input of ['One', 'Two']) await respond(proxy, { input, reasoning: { effort: 'max' } });
    expect(a.calls.map(({ body }) => body.reasoning.effort)).toEqual(['max', 'xhigh', 'high', 'high']);
  });

  test('cannot follow a response that its server did not store', async () => {
    const { proxy, a } = await startChain({ a: responds({ store: false }) });
    await respond(proxy, { input: 'One' });
    const { status, error } = await respond(proxy, { input: 'Two', previous_response_id: 'resp_1' });
    expect([status, error.message, a.calls.length]).toEqual([400, expect.stringContaining('"store"'), 1]);
  });
});

describe('a Messages thread', () => {
  const onClaude = (a, backup = CHAT_ONLY) =>
    startChain(
      { a, b: answers('From b.') },
      {
        providers: { a: { ...CLAUDE.provider, keys: ['sk-a-0123456789', 'sk-a-9876543210'] }, b: backup },
        targets: { a: CLAUDE.target },
      },
    );
  const goOn = (proxy) => ask(proxy, { thread: { type: 'continue', previous_message_id: 'msg_1' } });

  test('goes on with the key that began it', async () => {
    const { proxy, a } = await onClaude(says(text('Hi')));
    await ask(proxy, { thread: { type: 'create' } });
    await goOn(proxy);
    await goOn(proxy);
    expect([a.calls.length, new Set(a.calls.map(({ headers }) => headers['x-api-key'])).size]).toEqual([
      3, 1,
    ]);
  });

  test.each([CHAT_ONLY, { type: 'zai' }])(
    'asks for the whole history when only %j is left',
    async (backup) => {
      const { proxy, b } = await onClaude(isDown, backup);
      const { status, error } = await goOn(proxy);
      expect([status, error.details, b.calls]).toEqual([
        400,
        { error_code: 'thread_unsupported_request' },
        [],
      ]);
    },
  );

  test.each([
    [404, 'thread_not_found'],
    [409, 'thread_already_continued'],
  ])('relays a %i for %s', async (status, error_code) => {
    const error = { type: 'not_found_error', message: 'No thread.', details: { error_code } };
    const { proxy, a } = await onClaude((_call, response) =>
      sendJson(response, status, { type: 'error', error }),
    );
    expect(await goOn(proxy)).toMatchObject({ status, error });
    expect(a.calls).toHaveLength(1);
  });

  test('and a request for a compaction are not answered as a plain chat', async () => {
    const { proxy, b } = await onClaude(isDown);
    const { error } = await ask(proxy, { compaction: { type: 'summarize' } });
    expect([error.message, b.calls]).toEqual([expect.stringContaining('compaction'), []]);
  });
});

test.each([
  ['nest too deep', `{"a":${'['.repeat(100_000)}${']'.repeat(100_000)}}`, true],
  ['have too many values', `{"a":[${'{},'.repeat(600_000)}{}]}`, true],
  ['only quote brackets', JSON.stringify({ a: '"[,'.repeat(1000) }), false],
])('arguments that %s reach Claude whole', async (_, json, isText) => {
  const { proxy, a } = await startChain({ a: says(text('Done.')) }, { providers: { a: CLAUDE.provider } });
  const tool_calls = [{ id: 'call_1', type: 'function', function: { name: 'Bash', arguments: json } }];
  const result = { role: 'tool', tool_call_id: 'call_1', content: 'ok' };
  const tools = [{ type: 'function', function: { name: 'Bash' } }];
  const messages = [...HELLO, { role: 'assistant', tool_calls }, result];
  expect((await proxy.chat({ tools, messages })).text).toBe('Done.');
  expect(a.calls[0].body.messages[1].content[0].input).toEqual(
    isText ? { arguments: json } : JSON.parse(json),
  );
});

describe('auto mode', () => {
  const request = {
    model: 'chat',
    max_tokens: 99,
    tools: TOOLS,
    safeguards: [{ type: 'dangerous_tool_use' }],
  };
  const use = { type: 'tool_use', id: 'toolu_1', name: 'Bash', input: {} };
  const notice = expect.stringContaining('no auto mode verdict');

  test('goes first to a target that gives verdicts, and its reply is left alone', async () => {
    const { proxy, a } = await startChain(
      { a: answers('Hi'), b: says(use, { safeguard_results: [{ type: 'dangerous_tool_use' }] }) },
      { providers: { a: CHAT_ONLY, b: CLAUDE.provider }, targets: { b: CLAUDE.target } },
    );
    const { content } = await anthropicOf(proxy)
      .messages.stream({ ...request, messages: HELLO })
      .finalMessage();
    expect([content, a.calls]).toEqual([[use], []]);
    expect((await anthropicOf(proxy).messages.create({ ...request, messages: HELLO })).content).toEqual([
      use,
    ]);
    await ask(proxy, { tools: TOOLS });
    expect(a.calls).toHaveLength(1);
  });

  test.each([
    ['a translated stream', CHAT_ONLY, true],
    ['a translated JSON reply', CHAT_ONLY, false],
    ['a relayed stream', { type: 'zai' }, true],
    ['a relayed JSON reply', { type: 'zai' }, false],
  ])(
    'tells the user in %s that a verdict is missing, and shows that to no model',
    async (_, provider, streams) => {
      const script =
        provider === CHAT_ONLY
          ? inOrder(callsBash('toolu_1'), answers('Done.'))
          : inOrder(says(use), says(text('Done.')));
      const { proxy, a } = await startChain({ a: script }, { providers: { a: provider } });
      const api = anthropicOf(proxy).messages;
      const send = (messages) =>
        streams ? api.stream({ ...request, messages }).finalMessage() : api.create({ ...request, messages });

      const first = await send(HELLO);
      expect(first.content).toMatchObject([use, text(notice)]);
      expect(JSON.stringify(first)).not.toContain('safeguard_results');
      const result = user([{ type: 'tool_result', tool_use_id: 'toolu_1', content: 'Refused.' }]);
      const last = await send([...HELLO, { role: 'assistant', content: first.content }, result]);
      expect(last.content).toMatchObject([text(expect.stringMatching(/^Done\.\n\n\[Understudy/))]);
      expect(a.calls[1].text).not.toContain('Understudy');
    },
  );
});

describe('the next turn of a tool loop', () => {
  async function twoTurns(script, settings) {
    const { proxy, a } = await startChain({ a: script }, settings);
    const [first] = (await ask(proxy, { tools: TOOLS })).events;
    const { id } = first.content.at(-1);
    const result = user([{ type: 'tool_result', tool_use_id: id, content: 'ok' }]);
    const messages = [...HELLO, { role: 'assistant', content: first.content }, result];
    const [second] = (await ask(proxy, { tools: TOOLS, messages })).events;
    return { ids: [id, second.content.at(-1).id], sent: a.calls[1].body };
  }

  test('gets a new call id, and gives the model its thoughts in the field that it wrote them in', async () => {
    const { ids, sent } = await twoTurns(callsBash('call_0', { reasoning: 'Look first.' }));
    expect(new Set(ids).size).toBe(2);
    expect(sent.messages[1].reasoning).toBe('Look first.');
  });

  test('marks what GPT said before a call as commentary', async () => {
    const output = [
      { type: 'message', role: 'assistant', content: [{ type: 'output_text', text: 'I will look.' }] },
      { type: 'function_call', call_id: 'call_1', name: 'Bash', arguments: '{}' },
    ];
    const targets = { a: { model: 'gpt-5.6', endpoints: ['responses'] } };
    const { sent } = await twoTurns(responds({ output }), { targets });
    expect(sent.input[1]).toMatchObject({ content: 'I will look.', phase: 'commentary' });
  });
});

describe('a host', () => {
  const sentTo = async (provider, model, send, script = says(text('Hi'))) => {
    const { proxy, a } = await startChain(
      { a: script },
      { providers: { a: provider }, targets: { a: { model } }, route: { retry: false } },
    );
    await send(proxy);
    return a.calls[0];
  };
  const bedrock = { type: 'bedrock', region: 'us-east-1' };
  const say = (proxy) => respond(proxy, { input: 'Hi' });

  test.each([
    [{ type: 'ollama' }, 'qwen3', say, '/v1/chat/completions'],
    [{ type: 'deepseek' }, 'deepseek-v4', say, '/v1/chat/completions'],
    [{ type: 'deepseek', endpoints: ['chat', 'messages'] }, 'deepseek-v4', ask, '/anthropic/v1/messages'],
    [{ type: 'zai' }, 'glm-5', say, '/v1/messages'],
    [bedrock, 'openai.gpt-5.5', ask, '/v1/responses'],
    [bedrock, 'openai.gpt-oss-120b', say, '/v1/chat/completions'],
    [{ type: 'azure' }, 'claude-opus-5-5', say, '/v1/anthropic/v1/messages'],
    [{ type: 'azure', api_version: '2024-10-21' }, 'gpt-5.4', say, '/v1/openai/v1/responses'],
  ])('%j asks %s in the API that serves it', async (provider, model, send, path) => {
    expect((await sentTo(provider, model, send)).path).toBe(path);
  });

  test('Bedrock gets the beta for streamed tool input, and no scope on a cache mark', async () => {
    const system = [
      { ...text('Be brief.'), cache_control: { type: 'ephemeral', ttl: '1h', scope: 'global' } },
    ];
    const tools = [{ ...TOOLS[0], eager_input_streaming: true }];
    const { body } = await sentTo(bedrock, 'us.anthropic.claude-sonnet-5', (proxy) =>
      ask(proxy, { system, tools }),
    );
    expect(body.system[0].cache_control).toEqual({ type: 'ephemeral', ttl: '1h' });
    expect([body.tools, body.anthropic_beta]).toEqual([TOOLS, ['fine-grained-tool-streaming-2025-05-14']]);
  });

  test("Bedrock's refusal of a response schema is remembered at once", async () => {
    const refusal = { message: 'output_config.format: Extra inputs are not permitted' };
    const script = (call, response) =>
      call.body.output_config?.format
        ? sendJson(response, 400, refusal)
        : says(text('{"a":1}'))(call, response);
    const { proxy, a } = await startChain(
      { a: script },
      { providers: { a: bedrock }, targets: { a: { model: 'us.anthropic.claude-sonnet-5' } } },
    );
    const schema = { type: 'object', properties: { a: { type: 'number' } }, required: ['a'] };
    const response_format = { type: 'json_schema', json_schema: { name: 'a', schema } };
    for (let turn = 0; turn < 3; turn++) expect((await proxy.chat({ response_format })).text).toBe('{"a":1}');
    expect(a.calls).toHaveLength(4);
  });

  test('Vertex gets a link into Cloud Storage', async () => {
    const messages = [user([{ type: 'image_url', image_url: { url: 'gs://bucket/talk.mp4' } }])];
    const { body } = await sentTo({ type: 'vertex', project: 'p' }, 'gemini-3.8-flash', (proxy) =>
      proxy.chat({ messages }),
    );
    expect(body.contents[0].parts).toEqual([
      { fileData: { mimeType: 'video/mp4', fileUri: 'gs://bucket/talk.mp4' } },
    ]);
  });

  test('that is not Claude gets no system turn', async () => {
    const messages = [...HELLO, { role: 'system', content: 'Be brief.' }];
    const { body } = await sentTo({ type: 'kimi' }, 'k3', (proxy) => ask(proxy, { messages }));
    expect(body.messages).toEqual([user([text('Hello'), text('Be brief.')])]);
  });
});

test('a base URL without /v1 is mended when its 404 comes inside a 200', async () => {
  const server = await startUpstream((call, response) =>
    call.path === '/v1/messages'
      ? says(text('Hi'))(call, response)
      : sendJson(response, 200, { code: 500, msg: '404 NOT_FOUND' }),
  );
  const proxy = await startProxy({
    providers: { zai: { type: 'zai', base_url: new URL(server.url).origin, keys: 'sk-a-0123456789' } },
    routes: { chat: ['zai/glm-5'] },
  });
  expect([(await ask(proxy)).status, server.calls.length]).toEqual([200, 2]);
});
