// The real `openai` SDK, through the proxy, to real llama.cpp servers.
import { APIError } from 'openai';
import { describe, expect, test } from 'vitest';
import { babble } from './llama/model.js';
import { LLAMA_SERVER, startLlama } from './llama/server.js';
import { eventually } from './support/process.js';
import { HELLO, startProxy } from './support/proxy.js';

const SHORT = { model: 'chat', messages: HELLO, max_tokens: 8 };
// The model never stops by itself, so a server that is killed during this call is sure to be in the middle of it.
const ENDLESS = { model: 'chat', messages: HELLO, stream: true };
const COOLDOWN_MS = 3_600_000;

/** Two servers behind the route `chat`. `providers` and `targets` add to their config, by name. */
async function startPair({ route, providers, targets } = {}) {
  const [primary, backup] = await Promise.all([startLlama('primary'), startLlama('backup')]);
  let skippedMs = 0;
  const proxy = await startProxy(
    {
      providers: {
        primary: { ...primary.provider, ...providers?.primary },
        backup: { ...backup.provider, ...providers?.backup },
      },
      routes: {
        chat: {
          targets: ['primary', 'backup'].map((name) => ({ provider: name, model: name, ...targets?.[name] })),
          retry: { base_delay: '5ms' },
          breaker: { cooldown: `${COOLDOWN_MS}ms` },
          heartbeat: false,
          ...route,
        },
      },
    },
    { clock: () => Date.now() + skippedMs },
  );
  const skipCooldown = () => {
    skippedMs += COOLDOWN_MS;
  };
  return { primary, backup, proxy, skipCooldown };
}

async function startAlone({ provider, route, ...options } = {}) {
  const server = await startLlama('local', options);
  return startProxy({
    providers: { local: { ...server.provider, ...provider } },
    routes: { chat: { targets: ['local/local'], ...route } },
  });
}

/** One chat call. The SDK's helper assembles a stream, and throws if it has no finish reason. */
async function ask({ openai }, request) {
  const { completions } = openai.chat;
  const reply = await (request.stream
    ? completions.stream(request).finalChatCompletion()
    : completions.create(request));
  const [{ message, finish_reason }] = reply.choices;
  return { by: reply.model, text: message.content, finish: finish_reason, usage: reply.usage };
}

const wholeAnswer = (by) => ({ by, text: expect.stringMatching(babble(8)), finish: 'length' });

/** Reads a stream in the background. Resolves once it has said something, with its `events` and how it `ended`. */
async function listenTo(stream, speaks = (event) => event.choices[0]?.delta.content) {
  const events = [];
  const read = async () => {
    for await (const event of await stream) events.push(event);
  };
  const ended = read().catch((error) => error);
  await eventually(() => expect(events.some(speaks)).toBe(true));
  return { events, ended };
}

const textOf = (chunks) => chunks.map(({ choices }) => choices[0]?.delta.content ?? '').join('');
const finishesOf = (chunks) => chunks.flatMap(({ choices }) => choices[0]?.finish_reason ?? []);
const requestsIn = ({ logs }) => logs.filter(({ msg }) => msg === 'request');
const lastRequest = (proxy, count = 1) =>
  eventually(() => {
    expect(requestsIn(proxy)).toHaveLength(count);
    return requestsIn(proxy).at(-1);
  });
const resultsOf = ({ attempts }) => attempts.map(({ target, result }) => `${target.split('/')[0]} ${result}`);

const LONG_HISTORY = [
  { role: 'system', content: 'You keep the minutes.' },
  ...Array.from({ length: 30 }, (_, turn) => [
    { role: 'user', content: `We moved shipment ${turn} to dock ${turn * 7}. Please make a note of that.` },
    { role: 'assistant', content: 'Certainly, I have made a note of it. Is there anything else to add?' },
  ]).flat(),
  { role: 'user', content: 'Where is shipment 3?' },
];

describe.skipIf(!LLAMA_SERVER)('llama-server', { timeout: 120_000 }, () => {
  test('the primary answers, as JSON and as a stream, and its usage is counted', async () => {
    const { proxy } = await startPair({ providers: { primary: { stream_usage: true } } });
    const whole = await ask(proxy, { ...SHORT, temperature: 0 });
    const streamed = await ask(proxy, { ...SHORT, temperature: 0, stream: true });

    expect(whole).toMatchObject({ ...wholeAnswer('primary'), usage: { completion_tokens: 8 } });
    expect(streamed).toEqual({ ...whole, usage: undefined });
    await lastRequest(proxy, 2);
    expect(await proxy.metric('tokens_total', { kind: 'prompt' })).toBe(2 * whole.usage.prompt_tokens);
  });

  test('a killed primary costs only the call that had committed, and gets its traffic back', async () => {
    const { primary, proxy, skipCooldown } = await startPair();
    const committed = await listenTo(proxy.openai.chat.completions.create(ENDLESS));
    const traffic = () =>
      Promise.all([0, 1, 0, 1, 0, 1].map((odd) => ask(proxy, { ...SHORT, stream: !!odd })));
    const uncommitted = traffic();
    await eventually(async () => expect(await primary.waiting()).toBe(6));

    await primary.kill();
    expect(await uncommitted).toMatchObject(Array(6).fill(wholeAnswer('backup')));
    expect(await committed.ended).toBeInstanceOf(APIError);
    expect(await committed.ended).toMatchObject({ code: 'connection' });
    expect(finishesOf(committed.events)).toEqual([]);

    await primary.start();
    expect(await ask(proxy, SHORT)).toMatchObject(wholeAnswer('backup'));
    expect(resultsOf(await lastRequest(proxy, 8))).toEqual(['backup ok']);

    skipCooldown();
    expect(await ask(proxy, SHORT)).toMatchObject(wholeAnswer('primary'));
    expect(await traffic()).toMatchObject(Array(6).fill(wholeAnswer('primary')));
  });

  test('a key that the server refuses gives way to the next', async () => {
    const server = await startLlama('local');
    const keys = ['a-revoked-key', ...server.provider.keys];
    const proxy = await startProxy({
      providers: { local: { ...server.provider, keys, key_order: 'in_order' } },
      routes: { chat: ['local/local'] },
    });

    expect(await ask(proxy, SHORT)).toMatchObject(wholeAnswer('local'));
    expect(resultsOf(await lastRequest(proxy))).toEqual(['local auth', 'local ok']);
  });

  describe.each(['llama.cpp', 'anthropic'])('as type %s', (type) => {
    test('with resume, a stream whose server is killed finishes on the other', async () => {
      const { primary, proxy } = await startPair({
        route: { resume: true },
        providers: { primary: { type } },
        targets: { primary: { params: { max_tokens: 60_000 } }, backup: { params: { max_tokens: 8 } } },
      });
      const { events, ended } = await listenTo(proxy.openai.chat.completions.create(ENDLESS));

      await primary.kill();
      expect(await ended).toBeUndefined();
      expect(textOf(events)).toMatch(/^ ?[a-z]{3}(?: [a-z]{3}){8,}$/);
      expect(finishesOf(events)).toEqual(['length']);
      expect(new Set(events.map(({ id }) => id)).size).toBe(1);
      const request = await lastRequest(proxy);
      expect(request).toMatchObject({ outcome: 'success', rescues: ['resume'] });
      expect(resultsOf(request)).toEqual(['primary connection', 'backup ok']);
    });

    test.each([false, true])(
      'an overlong history is compressed and answered (stream: %s)',
      async (stream) => {
        const proxy = await startAlone({
          context: 1024,
          provider: { type },
          route: { compression: 'extractive' },
        });
        const request = { ...SHORT, messages: LONG_HISTORY, stream };

        expect(await ask(proxy, request)).toMatchObject(wholeAnswer('local'));
        const first = await lastRequest(proxy);
        expect(first.rescues).toEqual(['compression']);
        expect(resultsOf(first)[0]).toBe('local context_overflow');

        // The window has been learned.
        expect(await ask(proxy, request)).toMatchObject(wholeAnswer('local'));
        expect(resultsOf(await lastRequest(proxy, 2))).toEqual(['local ok']);
      },
    );

    test("without compression, an overlong history gets the server's own error", async () => {
      const proxy = await startAlone({ context: 1024, provider: { type } });

      await expect(ask(proxy, { ...SHORT, messages: LONG_HISTORY })).rejects.toMatchObject({
        status: 400,
        message: expect.stringContaining('context size'),
      });
    });
  });

  test('the model can write the summary of a history that it cannot hold', async () => {
    const proxy = await startAlone({ context: 4096, route: { compression: 'summary' } });

    expect(await ask(proxy, { ...SHORT, messages: LONG_HISTORY })).toMatchObject(wholeAnswer('local'));
    const { rescues, consulted } = await lastRequest(proxy);
    expect(rescues).toEqual(['compression']);
    expect(consulted.at(-1).result).toBe('ok');
  });

  test("Anthropic's wire gives the same answer as OpenAI's, with tools in the history", async () => {
    const server = await startLlama('local');
    const proxy = await startProxy({
      providers: { native: { ...server.provider, type: 'anthropic' }, compatible: server.provider },
    });
    const call = {
      id: 'call_1',
      type: 'function',
      function: { name: 'dock_of', arguments: '{"shipment":3}' },
    };
    const request = {
      max_tokens: 8,
      temperature: 0,
      messages: [
        { role: 'system', content: 'You keep the minutes.' },
        { role: 'user', content: 'Where is shipment 3?' },
        { role: 'assistant', content: 'I will look.', tool_calls: [call] },
        { role: 'tool', tool_call_id: 'call_1', content: 'Dock 21' },
      ],
    };

    const expected = await ask(proxy, { ...request, model: 'compatible/local' });
    expect(expected).toMatchObject(wholeAnswer('local'));
    const { prompt_tokens, completion_tokens } = expected.usage;
    for (const mode of [{}, { stream: true, stream_options: { include_usage: true } }]) {
      expect(await ask(proxy, { ...request, ...mode, model: 'native/local' })).toMatchObject({
        ...expected,
        usage: { prompt_tokens, completion_tokens },
      });
    }
  });

  test('Responses are relayed, fall back before their commit, and end in an error after it', async () => {
    const { primary, proxy } = await startPair();
    const { responses } = proxy.openai;
    const endless = { model: 'chat', input: 'Hello' };
    const short = { ...endless, max_output_tokens: 8 };
    const isText = ({ type }) => type === 'response.output_text.delta';
    const expectAnswersBy = async (model) => {
      const whole = await responses.create(short);
      expect(whole).toMatchObject({ model, output_text: expect.stringMatching(babble(8)) });
      const { events, ended } = await listenTo(responses.create({ ...short, stream: true }), isText);
      expect(await ended).toBeUndefined();
      expect(events.filter(isText)).toHaveLength(8);
      expect(events.at(-1).response).toMatchObject({ model, usage: { output_tokens: 8 } });
    };
    await expectAnswersBy('primary');

    const committed = await listenTo(responses.create({ ...endless, stream: true }), isText);
    await primary.kill();
    expect(await committed.ended).toBeInstanceOf(APIError);
    await expectAnswersBy('backup');
  });

  test('embeddings are relayed', async () => {
    const { openai } = await startAlone({ context: 512, flags: ['--embeddings', '--pooling', 'mean'] });
    const { data } = await openai.embeddings.create({ model: 'chat', input: ['one', 'two', 'one'] });

    expect(data.map(({ embedding }) => embedding.length)).toEqual([32, 32, 32]);
    expect(data[0].embedding).not.toEqual(data[1].embedding);
  });
});
