import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import Anthropic from '@anthropic-ai/sdk';
import { toFile } from 'openai';
import { expect, it, vi } from 'vitest';
import { folderWith } from '../../config/support.js';
import { HELLO, startChain, startProxy } from '../../support/proxy.js';
import { answers, hangs, isDown, refuses, sendJson, startUpstream } from '../../support/upstream.js';

const SECRET = 'ann@example.com';
const ASKED = [{ role: 'user', content: `Write to ${SECRET}` }];
const fine = answers('Done.');
const says = (verdict) => (_call, response) => sendJson(response, 200, verdict);
const mask = ({ texts }) => ({
  action: 'GUARDRAIL_INTERVENED',
  texts: texts.map((text) => text.replaceAll(SECRET, '<EMAIL>')),
});
const masks = (call, response) => sendJson(response, 200, mask(call.body));

/** A chain whose every route has a guard that follows `script`. */
async function startGuarded(script, { guard, scripts = { a: fine }, top, ...settings } = {}) {
  const service = await startUpstream(script);
  const defaults = { guard: guard ? { url: service.url, ...guard } : service.url };
  const chain = await startChain(scripts, { ...settings, top: { defaults, ...top } });
  const anthropic = new Anthropic({ baseURL: chain.proxy.url, apiKey: 'any', maxRetries: 0 });
  return { ...chain, service, anthropic, openai: chain.proxy.openai };
}

const TOOL_LOOP = [
  ...ASKED,
  { role: 'assistant', content: [{ type: 'tool_use', id: 't1', name: 'mail', input: { to: SECRET } }] },
  { role: 'user', content: [{ type: 'tool_result', tool_use_id: 't1', content: `Sent to ${SECRET}` }] },
];
const file = () => toFile(Buffer.from('sound'), 'a.wav');
const model = 'chat';
/** Each sends the secret, in as many places as it says. */
const REQUESTS = {
  chat: [1, ({ openai }) => openai.chat.completions.create({ model, messages: ASKED })],
  'a stream': [1, ({ openai }) => openai.chat.completions.stream({ model, messages: ASKED }).done()],
  'provider/model': [
    1,
    ({ openai }) => openai.chat.completions.create({ model: 'a/other', messages: ASKED }),
  ],
  responses: [
    3,
    ({ openai }) =>
      openai.responses.create({
        model,
        instructions: SECRET,
        input: [
          { type: 'function_call', call_id: 'c', name: 'mail', arguments: JSON.stringify({ to: SECRET }) },
          { type: 'function_call_output', call_id: 'c', output: SECRET },
        ],
      }),
  ],
  messages: [
    4,
    ({ anthropic }) =>
      anthropic.messages.create({ model, max_tokens: 9, system: SECRET, messages: TOOL_LOOP }),
  ],
  'a count': [1, ({ openai }) => openai.responses.inputTokens.count({ model, input: SECRET })],
  embeddings: [2, ({ openai }) => openai.embeddings.create({ model, input: [SECRET, SECRET] })],
  completions: [2, ({ openai }) => openai.completions.create({ model, prompt: SECRET, suffix: SECRET })],
  moderations: [1, ({ openai }) => openai.moderations.create({ model, input: SECRET })],
  rerank: [
    2,
    ({ openai }) => openai.post('/rerank', { body: { model, query: SECRET, documents: [{ text: SECRET }] } }),
  ],
  speech: [1, ({ openai }) => openai.audio.speech.create({ model, voice: 'alloy', input: SECRET })],
  images: [1, ({ openai }) => openai.images.generate({ model, prompt: SECRET })],
  'a form with a long prompt': [
    1,
    async ({ openai }) =>
      openai.audio.transcriptions.create({
        model,
        file: await file(),
        prompt: 'word '.repeat(5000) + SECRET,
      }),
  ],
};

it.each(Object.entries(REQUESTS))('rewrites every text of %s', async (_, [places, send]) => {
  const chain = await startGuarded(masks, { scripts: { a: refuses(400, 'Enough.') } });
  await send(chain).catch(() => {});
  expect(chain.service.calls).toHaveLength(1);
  expect(chain.a.calls[0].text.match(/<EMAIL>/g)).toHaveLength(places);
  expect(chain.a.calls.map(({ text }) => text).join()).not.toContain(SECRET);
});

it.each(Object.entries(REQUESTS))(
  "blocks %s with the reason, in the SDK's own error",
  async (_, [, send]) => {
    const chain = await startGuarded(says({ action: 'BLOCKED', blocked_reason: 'It holds an address.' }));
    await expect(send(chain)).rejects.toMatchObject({
      status: 400,
      message: expect.stringContaining('The guard blocked this request: It holds an address.'),
    });
    expect(chain.a.calls).toEqual([]);
    expect(await chain.proxy.metric('guard_checks_total', { result: 'blocked' })).toBe(1);
  },
);

it("speaks LiteLLM's contract, once for all attempts", async () => {
  const { anthropic, service, a } = await startGuarded(says({ action: 'NONE', texts: null, images: null }), {
    guard: { key: 'guard-key', headers: { 'X-Team': 'web' }, params: { threshold: 0.8 } },
    scripts: { a: isDown, b: fine },
  });
  const image = { type: 'image', source: { type: 'base64', media_type: 'image/png', data: 'AAAA' } };
  const messages = [...TOOL_LOOP, { role: 'user', content: [image] }];
  const tools = [{ name: 'mail', input_schema: { type: 'object' } }];
  const reply = await anthropic.messages.create({
    model,
    max_tokens: 9,
    messages,
    tools,
    system: 'Be brief.',
    metadata: { user_id: 'u7' },
  });
  expect([reply.content[0].text, a.calls.length, service.calls.length]).toEqual(['Done.', 3, 1]);

  const call = { id: 't1', type: 'function', function: { name: 'mail', arguments: `{"to":"${SECRET}"}` } };
  const [{ path, headers, body }] = service.calls;
  expect(path).toBe('/v1/beta/litellm_basic_guardrail_api');
  expect(headers).toMatchObject({ 'x-api-key': 'guard-key', 'x-team': 'web' });
  expect(body).toEqual({
    input_type: 'request',
    texts: ['Be brief.', `Write to ${SECRET}`, SECRET, `Sent to ${SECRET}`],
    model,
    litellm_call_id: expect.stringMatching(/^req_/),
    litellm_trace_id: body.litellm_call_id,
    request_data: { user_api_key_alias: 'anonymous', user_api_key_end_user_id: 'u7' },
    additional_provider_specific_params: { threshold: 0.8 },
    structured_messages: [
      { role: 'system', content: 'Be brief.' },
      ...ASKED,
      { role: 'assistant', content: '', tool_calls: [call] },
      { role: 'tool', tool_call_id: 't1', content: `Sent to ${SECRET}` },
    ],
    tools: [{ type: 'function', function: { name: 'mail', parameters: { type: 'object' } } }],
    tool_calls: [call],
    images: ['data:image/png;base64,AAAA'],
  });
});

it.each([says({ action: 'NONE' }), masks])(
  'passes an allowed request byte for byte: case %#',
  async (script) => {
    const { proxy, a } = await startGuarded(script);
    const json = (name) =>
      `{ "model":"${name}",  "seed":12345678901234567890, "messages":[{"content":"caf\\u00e9","role":"user"}] }`;
    await proxy.post('/v1/chat/completions', json('chat'));
    expect(a.calls[0].text).toBe(json('a-model'));
  },
);

const FAILURES = [
  ['hangs', hangs, 'took over 300 ms', '300ms'],
  ['stalls in its reply', (_call, response) => response.write('{"action"'), 'took over 300 ms', '300ms'],
  ['drops the connection', (_call, response) => response.destroy(), 'UND_ERR_SOCKET'],
  ['is down', isDown, 'status 503'],
  ['sends a page', (_call, response) => response.end('<html>'), 'no verdict'],
  ['names no action', says({}), 'no verdict'],
  ['returns a text that is none', says({ action: 'GUARDRAIL_INTERVENED', texts: [null] }), 'no verdict'],
  ['returns no texts', says({ action: 'GUARDRAIL_INTERVENED' }), '0 texts for 1'],
  ['returns too many', says({ action: 'NONE', texts: ['a', 'b'] }), '2 texts for 1'],
  [
    'rewrites an image',
    says({ action: 'GUARDRAIL_INTERVENED', texts: ['a'], images: ['b'] }),
    'changed images',
  ],
  ['sends too much', says({ action: 'NONE', more: 'x'.repeat(2 ** 21) }), 'too large'],
];

it.each(FAILURES)('fails closed when the guard %s', async (_, script, cause, timeout = '5s') => {
  const { openai, a } = await startGuarded(script, { guard: { timeout } });
  await expect(
    openai.chat.completions.create({ model, messages: HELLO, stream: true }),
  ).rejects.toMatchObject({
    status: 503,
    code: 'guard_unavailable',
    message: expect.stringContaining(cause),
  });
  expect(a.calls).toEqual([]);
});

it('fails open if told to, and says so in the log and the metrics', async () => {
  const { proxy } = await startGuarded(hangs, { guard: { timeout: '50ms', fail_open: true } });
  expect((await proxy.chat()).text).toBe('Done.');
  expect(proxy.logs).toContainEqual(expect.objectContaining({ msg: 'a request went on unchecked' }));
  expect(await proxy.metric('guard_checks_total', { result: 'failed_open' })).toBe(1);
});

it('calls the check off when the caller leaves, and sends nothing on', async () => {
  const { proxy, service, a } = await startGuarded(hangs, { guard: { timeout: '1h', fail_open: true } });
  const caller = new AbortController();
  proxy.chat({}, { signal: caller.signal }).catch(() => {});
  await vi.waitFor(() => expect(service.calls).toHaveLength(1), 5000);
  caller.abort();
  await service.calls[0].closed;
  await vi.waitFor(() => expect(proxy.logs.at(-1).outcome).toBe('cancelled'), 5000);
  expect(a.calls).toEqual([]);
});

it('refuses token ids and uploads, which would go round it', async () => {
  const { openai, a } = await startGuarded(masks, { top: { passthrough: 'a' } });
  const refusal = { status: 400, code: 'guard_cannot_read' };
  await expect(openai.embeddings.create({ model, input: [[1, 2]] })).rejects.toMatchObject(refusal);
  await expect(openai.files.create({ file: await file(), purpose: 'batch' })).rejects.toMatchObject(refusal);
  expect(a.calls).toEqual([]);
});

it('comes after the limits, and before the cache, the store, the recorder and helper requests', async () => {
  const recorder = join(folderWith({}), 'requests.jsonl');
  let blocks = false;
  const script = (call, response) =>
    (blocks ? says({ action: 'BLOCKED', blocked_reason: `Found ${SECRET}` }) : masks)(call, response);
  const embeds = says({ data: [{ index: 0, embedding: [1, 0] }] });
  const { proxy, openai, a, service } = await startGuarded(script, {
    scripts: { a: (call, response) => (call.path.endsWith('embeddings') ? embeds : fine)(call, response) },
    route: { store: '1h', cache: { semantic: { route: 'chat' } } },
    providers: { a: { endpoints: ['chat', 'embeddings'] } },
    top: { recorder, clients: { web: { keys: 'any', rpm: 4 } }, admin_key: 'admin-key' },
  });
  const ask = () => openai.chat.completions.create({ model, messages: ASKED });
  await ask();
  const { id } = await openai.responses.create({ model, input: SECRET });
  await openai.responses.create({ model, input: 'Go on', previous_response_id: id });
  blocks = true;
  await expect(ask()).rejects.toMatchObject({ code: 'guard_blocked' });
  await expect(ask()).rejects.toMatchObject({ status: 429 });
  expect(service.calls).toHaveLength(4);

  const status = await fetch(`${proxy.url}/status.json`, { headers: { authorization: 'Bearer admin-key' } });
  const shown = await status.text();
  await proxy.close();
  const recorded = readFileSync(recorder, 'utf8');
  expect([status.status, recorded.includes('<EMAIL>')]).toEqual([200, true]);
  expect(a.calls.find(({ path }) => path.endsWith('embeddings')).text).toContain('<EMAIL>');
  expect(a.calls.at(-1).text).toMatch(/<EMAIL>.*Go on/);
  expect(JSON.stringify([a.calls.map(({ text }) => text), proxy.logs, recorded, shown])).not.toContain(
    SECRET,
  );
});

it('takes functions in an embedded proxy, and runs a list in order', async () => {
  const seen = [];
  const watch = async ({ texts }) => {
    seen.push(...texts);
    return { action: 'NONE' };
  };
  const { proxy, a } = await startChain({ a: fine }, { route: { guard: [mask, watch] } });
  await proxy.chat({ messages: ASKED });
  expect([seen, a.calls[0].body.messages[0].content]).toEqual([['Write to <EMAIL>'], 'Write to <EMAIL>']);
});

it.each([
  [() => new Promise(() => {}), 'took over 50 ms'],
  [() => JSON.parse(SECRET), 'it threw SyntaxError.'],
  [() => {}, 'no verdict'],
])('fails closed on a function that hangs, throws or says nothing: case %#', async (check, cause) => {
  const { proxy } = await startChain({ a: fine }, { route: { guard: { check, timeout: '50ms' } } });
  expect(await proxy.chat()).toMatchObject({
    status: 503,
    error: { message: expect.stringContaining(cause) },
  });
});

it('lets a route turn the default guard off', async () => {
  const { proxy, service } = await startGuarded(isDown, { route: { guard: false } });
  expect([(await proxy.chat()).text, service.calls]).toEqual(['Done.', []]);
});

it.each([
  ['localhost', /guard: not an http or https URL/],
  [{ timeout: '1s' }, /guard: needs one `url`/],
  [{ url: 'http://127.0.0.1:1', failopen: true }, /Did you mean "fail_open"/],
])('refuses the setting %j', async (guard, cause) => {
  const config = { providers: { a: { base_url: 'http://127.0.0.1:1' } }, defaults: { guard } };
  await expect(startProxy(config)).rejects.toThrow(cause);
});
