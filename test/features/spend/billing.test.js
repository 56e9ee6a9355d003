import { describe, expect, it } from 'vitest';
import { HELLO, startProxy } from '../../support/proxy.js';
import { startUpstream } from '../../support/upstream.js';
import { AS_WEB, groupsIn, rowsIn, run, scratchLedger, WEB } from './support.js';

const ADMIN = 'admin-0123456789abcdef';
const TOKENS = { input_tokens: 100_000, output_tokens: 10_000 };
const BODIES = {
  'chat/completions': { messages: HELLO },
  responses: { input: 'Hello' },
  messages: { messages: HELLO, max_tokens: 8 },
};

/** A provider that gives `whole` as JSON, or `events` to a request for a stream. */
const replying = (whole, events) => (call, response) => {
  const isStream = call.body.stream || call.path.includes('stream');
  response.writeHead(200, { 'content-type': isStream ? 'text/event-stream' : 'application/json' });
  const frame = (event) => `${event.type ? `event: ${event.type}\n` : ''}data: ${JSON.stringify(event)}\n\n`;
  response.end(isStream ? events.map(frame).join('') : JSON.stringify(whole));
};

function chat(fields) {
  const usage = { prompt_tokens: 100_000, completion_tokens: 10_000 };
  const choice = { index: 0, finish_reason: 'stop' };
  const said = { role: 'assistant', content: 'Hi' };
  return replying({ ...fields, choices: [{ ...choice, message: said }], usage }, [
    { ...fields, choices: [{ ...choice, delta: said }] },
    { choices: [], usage },
  ]);
}

function responses(fields, items = []) {
  const message = {
    type: 'message',
    id: 'msg_1',
    role: 'assistant',
    content: [{ type: 'output_text', text: 'Hi' }],
  };
  const output = [...items.map((item, at) => ({ id: `item_${at}`, ...item })), message];
  const response = { id: 'resp_1', status: 'completed', output, usage: TOKENS, ...fields };
  return replying(response, [
    { type: 'response.created', response: { id: 'resp_1', status: 'in_progress' } },
    ...output.map((item, output_index) => ({ type: 'response.output_item.done', item, output_index })),
    { type: 'response.completed', response: { ...response, output: [] } },
  ]);
}

/** In a stream, `early` comes with the first event and `late` with the last. */
function claude(early, late) {
  const message = { id: 'msg_1', type: 'message', role: 'assistant' };
  const text = { type: 'text', text: 'Hi' };
  const usage = { ...TOKENS, ...early, ...late };
  return replying({ ...message, content: [text], stop_reason: 'end_turn', usage }, [
    {
      type: 'message_start',
      message: { ...message, content: [], usage: { input_tokens: 100_000, ...early } },
    },
    { type: 'content_block_start', index: 0, content_block: text },
    { type: 'content_block_stop', index: 0 },
    { type: 'message_delta', delta: { stop_reason: 'end_turn' }, usage: { output_tokens: 10_000, ...late } },
    { type: 'message_stop' },
  ]);
}

function gemini(fields) {
  const candidates = [{ content: { parts: [{ text: 'Hi' }] }, finishReason: 'STOP' }];
  const reply = {
    candidates,
    usageMetadata: { promptTokenCount: 100_000, candidatesTokenCount: 10_000, ...fields },
  };
  return replying(reply, [reply]);
}

async function start(provider, target, script, web) {
  const upstream = await startUpstream(script);
  const ledger = scratchLedger();
  const proxy = await startProxy({
    ledger,
    admin_key: ADMIN,
    clients: { web: { ...WEB, ...web } },
    providers: { p: { base_url: upstream.url, keys: ['sk-p-0123456789'], ...provider } },
    routes: { chat: [{ provider: 'p', ...target }], 'gpt-*': ['p/gpt-*'] },
  });
  async function send(path, body) {
    const reply = await proxy.post(`/v1/${path}`, { model: 'chat', ...BODIES[path], ...body }, AS_WEB);
    return { status: reply.status, id: reply.headers.get('x-request-id'), text: await reply.text() };
  }
  return { proxy, ledger, upstream, send };
}

const CHAT = { type: 'openai', endpoints: ['chat'] };
const RESPONSES = { type: 'openai', endpoints: ['responses'] };
const ANTHROPIC = { type: 'anthropic' };
const search = (type) => ({ type: 'web_search_call', action: { type } });
const turn = (type, model) => ({ type, model, input_tokens: 50_000, output_tokens: 1000 });

describe('what a reply says was used', () => {
  it.each([
    ['the priority tier, in chat', CHAT, 'gpt-5.4', chat({ service_tier: 'priority' }), 0.8],
    ['the flex tier, in Responses', RESPONSES, 'gpt-5.4', responses({ service_tier: 'flex' }), 0.2],
    [
      'a tier that the list lacks',
      CHAT,
      'gpt-5.4',
      chat({ service_tier: 'scale' }),
      0.4,
      { price_estimated: 1 },
    ],
    [
      'searches, but not the pages opened',
      ...[
        RESPONSES,
        'gpt-5.4',
        responses({}, [search('search'), search('open_page'), { type: 'file_search_call' }]),
      ],
      0.4125,
    ],
    [
      'a tool with no price',
      ...[RESPONSES, 'gpt-5.4', responses({}, [{ type: 'image_generation_call' }]), 0.4],
      { unpriced: 'image_generation' },
    ],
    ['fast mode', ANTHROPIC, 'claude-opus-4-8', claude({ speed: 'fast' }), 1.5],
    ["an older model's fast mode", ANTHROPIC, 'claude-opus-4-7', claude({ speed: 'fast' }), 4.5],
    ['inference in the US only', ANTHROPIC, 'claude-opus-5', claude({ inference_geo: 'us' }), 0.825],
    [
      "Claude's searches",
      ...[
        ANTHROPIC,
        'claude-opus-5',
        claude({}, { server_tool_use: { web_search_requests: 3, web_fetch_requests: 2 } }),
      ],
      0.78,
    ],
    [
      'a compaction, and an advisor at its own price',
      ...[ANTHROPIC, 'claude-sonnet-4-6'],
      claude(
        {},
        { iterations: [turn('compaction'), turn('advisor_message', 'claude-opus-5'), turn('message')] },
      ),
      0.45 + 0.165 + 0.275,
      { prompt_tokens: 200_000 },
    ],
    [
      'the model that took over from one that declined',
      ...[ANTHROPIC, 'claude-fable-5'],
      claude(
        {},
        { iterations: [turn('message', 'claude-fable-5'), turn('fallback_message', 'claude-opus-5')] },
      ),
      0.55 + 0.75,
    ],
    [
      "Gemini's priority tier",
      ...[{ type: 'gemini' }, 'gemini-2.5-pro', gemini({ trafficType: 'ON_DEMAND_PRIORITY' }), 0.225 * 1.8],
      { price_estimated: 1 },
    ],
  ])('is priced for every caller, streamed or not: %s', async (_, provider, model, script, usd, marks) => {
    const { proxy, ledger, send } = await start(provider, { model }, script);
    for (const path of Object.keys(BODIES))
      for (const stream of [false, true]) expect((await send(path, { stream })).status).toBe(200);
    await proxy.close();
    const row = {
      cost_usd: expect.closeTo(usd, 9),
      estimated: 0,
      price_estimated: 0,
      unpriced: null,
      ...marks,
    };
    expect(rowsIn(ledger)).toMatchObject(Array(6).fill(row));
  });
});

it('marks an estimate, and what is unpriced, in every report', async () => {
  const script = responses({}, [{ type: 'code_interpreter_call' }]);
  const { proxy, ledger, send } = await start(RESPONSES, { model: 'gpt-9.1-mini' }, script);
  const { id } = await send('responses');
  const asAdmin = async (path) =>
    (await fetch(proxy.url + path, { headers: { authorization: `Bearer ${ADMIN}` } })).json();
  const usd = proxy.logs.find((line) => line.id === id).cost_usd;
  expect(usd).toBeGreaterThan(0);
  expect(proxy.logs).toContainEqual(
    expect.objectContaining({ cost_estimated: true, unpriced: ['code_interpreter'] }),
  );
  expect(await proxy.metric('estimated_usd_total')).toBe(usd);
  expect(await proxy.metric('unpriced_attempts_total')).toBe(1);
  const { panels } = await asAdmin('/status.json');
  expect(JSON.stringify(panels)).toMatch(/Estimated, since.*Attempts with unpriced usage/);
  expect((await asAdmin(`/status/requests/${id}`)).cost).toEqual({
    usd: expect.closeTo(usd, 9),
    estimated: true,
    unpriced: ['code_interpreter'],
  });
  await proxy.close();
  expect(await groupsIn(ledger)).toMatchObject([
    { estimated_usd: expect.closeTo(usd, 9), unpriced_attempts: 1 },
  ]);
  expect((await run(['usage', ledger])).output).toMatch(/^total .* ~\$[\d.]+\+$/m);
  expect((await run(['usage', ledger, '--csv'])).output).toMatch(
    /,estimated_usd,unpriced_attempts\n.*,0\.\d+,1\n/,
  );
  expect((await run(['why', id, ledger])).output).toContain('(an estimate), plus unpriced code interpreter.');
});

describe('a client with a budget', () => {
  const budget = { usd: 1, per: 'day' };

  it('pays the price of each model that it names on a pattern route', async () => {
    const { send } = await start(CHAT, { model: 'gpt-5.4' }, chat(), { budget });
    const ask = async (model) => (await send('chat/completions', { model })).status;
    expect([await ask('gpt-home-made'), await ask('gpt-5.4'), await ask('gpt-6.3-astra')]).toEqual([
      403, 200, 200,
    ]);
    expect(await ask('gpt-5.4')).toBe(429);
  });

  it.each([false, true])('is refused a background response, with stream %s', async (stream) => {
    const { send, upstream } = await start(RESPONSES, { model: 'gpt-5.4' }, responses(), { budget });
    expect(await send('responses', { background: true, stream })).toMatchObject({
      status: 403,
      text: expect.stringContaining('a background response cannot be counted'),
    });
    expect(upstream.calls).toEqual([]);
  });
});

it('marks a background response as unpriced, unless its stream is read to the end', async () => {
  const queued = { id: 'resp_1', status: 'queued', background: true, output: [] };
  const output = [{ type: 'message', role: 'assistant', content: [{ type: 'output_text', text: 'Hi' }] }];
  const script = replying(queued, [
    { type: 'response.created', response: queued },
    { type: 'response.completed', response: { ...queued, status: 'completed', output, usage: TOKENS } },
  ]);
  const { proxy, ledger, send } = await start(RESPONSES, { model: 'gpt-5.4' }, script);
  for (const stream of [false, true]) await send('responses', { background: true, stream });
  await proxy.close();
  expect(rowsIn(ledger)).toMatchObject([
    { cost_usd: null, unpriced: 'background' },
    { cost_usd: expect.closeTo(0.4, 9), unpriced: null },
  ]);
});
