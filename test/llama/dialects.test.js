// The vendors' own SDKs, as Responses and Messages callers, translated to the chat API of real llama.cpp servers.
import Anthropic from '@anthropic-ai/sdk';
import { describe, expect, test } from 'vitest';
import { eventually } from '../support/process.js';
import { startProxy } from '../support/proxy.js';
import { babble } from './model.js';
import { LLAMA_SERVER, startLlama } from './server.js';

const RULE = 'You keep the minutes.';
const QUESTION = { role: 'user', content: 'Where is shipment 3?' };
const LOOKING = { role: 'assistant', content: 'I will look.' };
const CALL = { name: 'dock_of', arguments: '{"shipment":3}' };
const SHARED = { model: 'chat', temperature: 0 };

const AS_CHAT = {
  ...SHARED,
  max_tokens: 8,
  messages: [
    { role: 'system', content: RULE },
    QUESTION,
    { ...LOOKING, tool_calls: [{ id: 'call_1', type: 'function', function: CALL }] },
    { role: 'tool', tool_call_id: 'call_1', content: 'Dock 21' },
  ],
};

/** Each holds the same conversation as `AS_CHAT`, and asks its SDK for the answer, `whole` or as a `stream`. */
const CALLERS = {
  Responses({ openai: { responses } }, max_output_tokens) {
    const input = [
      QUESTION,
      LOOKING,
      { type: 'function_call', call_id: 'call_1', ...CALL },
      { type: 'function_call_output', call_id: 'call_1', output: 'Dock 21' },
    ];
    const request = { ...SHARED, max_output_tokens, instructions: RULE, input };
    const read = ({ output, incomplete_details, usage }) => ({
      text: output.flatMap(({ content }) => content.map(({ text }) => text)).join(''),
      isAtLimit: incomplete_details?.reason === 'max_output_tokens',
      tokens: [usage.input_tokens, usage.output_tokens],
    });
    return {
      whole: () => responses.create(request).then(read),
      stream: (onText = () => {}) =>
        responses.stream(request).on('response.output_text.delta', onText).finalResponse().then(read),
    };
  },
  Messages({ url }, max_tokens) {
    const { messages } = new Anthropic({ baseURL: url, apiKey: 'any', maxRetries: 0 });
    const call = { type: 'tool_use', id: 'call_1', name: CALL.name, input: JSON.parse(CALL.arguments) };
    const turns = [
      QUESTION,
      { role: 'assistant', content: [{ type: 'text', text: LOOKING.content }, call] },
      { role: 'user', content: [{ type: 'tool_result', tool_use_id: 'call_1', content: 'Dock 21' }] },
    ];
    const request = { ...SHARED, max_tokens, system: RULE, messages: turns };
    const read = ({ content, stop_reason, usage }) => ({
      text: content.map(({ text }) => text).join(''),
      isAtLimit: stop_reason === 'max_tokens',
      tokens: [usage.input_tokens + usage.cache_read_input_tokens, usage.output_tokens],
    });
    return {
      whole: () => messages.create(request).then(read),
      stream: (onText = () => {}) => messages.stream(request).on('text', onText).finalMessage().then(read),
    };
  },
};

const LIMIT = { Responses: 'max_output_tokens', Messages: 'max_tokens' };
const OVERFLOW = {
  Responses: /"code":"context_length_exceeded"/,
  Messages: /"prompt is too long: \d+ tokens > 256 maximum"/,
};

/** The server speaks all three dialects, so it must be held to chat. */
const chatOnly = ({ provider }) => ({ ...provider, endpoints: ['chat'] });

describe.skipIf(!LLAMA_SERVER).each(Object.entries(CALLERS))('%s', { timeout: 120_000 }, (name, callerOf) => {
  test('gets the answer and the usage that a chat caller gets, as JSON and as a stream', async () => {
    const proxy = await startProxy({
      providers: { local: chatOnly(await startLlama('local')) },
      routes: { chat: ['local/local'] },
    });
    const { choices, usage } = await proxy.openai.chat.completions.create(AS_CHAT);
    const expected = { text: choices[0].message.content, isAtLimit: true, tokens: [usage.prompt_tokens, 8] };
    const caller = callerOf(proxy, 8);

    expect(expected.text).toMatch(babble(8));
    expect(await caller.whole()).toEqual(expected);
    expect(await caller.stream()).toEqual(expected);
  });

  test('a stream whose server is killed finishes on another with resume, and throws without', async () => {
    const [primary, backup] = await Promise.all([startLlama('primary'), startLlama('backup')]);
    const config = (route) => ({
      providers: { primary: chatOnly(primary), backup: chatOnly(backup) },
      routes: { chat: route },
    });
    // The model never stops by itself, so it is killed long before this limit.
    const streamUntilKilled = (proxy, server) => callerOf(proxy, 60_000).stream(() => void server.kill());

    const short = { provider: 'backup', model: 'backup', params: { [LIMIT[name]]: 8 } };
    const proxy = await startProxy(config({ targets: ['primary/primary', short], resume: true }));
    expect(await streamUntilKilled(proxy, primary)).toMatchObject({
      text: expect.stringMatching(/^ ?[a-z]{3}(?: [a-z]{3}){8,}$/),
      isAtLimit: true,
    });
    await eventually(() =>
      expect(proxy.logs.at(-1)).toMatchObject({ outcome: 'success', rescues: ['resume'] }),
    );

    const alone = await startProxy(config(['backup/backup']));
    await expect(streamUntilKilled(alone, backup)).rejects.toThrow('The answer is incomplete');
  });

  test('an overflow comes as a 400 in its own dialect', async () => {
    const server = await startLlama('local', { context: 256 });
    const target = { provider: 'local', model: 'local', system_prompt: 'Mind the gap. '.repeat(100) };
    const proxy = await startProxy({ providers: { local: chatOnly(server) }, routes: { chat: [target] } });

    const error = await callerOf(proxy, 8)
      .whole()
      .catch((error) => error);
    expect(error.status).toBe(400);
    expect(JSON.stringify(error.error)).toMatch(OVERFLOW[name]);
  });
});
