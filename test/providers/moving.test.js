import OpenAI from 'openai';
import { afterEach, beforeEach, describe, expect, it } from 'vitest';
import { startProxy } from '../support/proxy.js';
import { anthropic } from './fakes/anthropic.js';
import { STORY, serve } from './fakes/fake.js';
import { gemini } from './fakes/gemini.js';
import { openai } from './fakes/openai.js';
import { result, user, WEATHER } from './outbound.js';
import { standard, USAGE } from './replies.js';

const MODELS = { openai: 'gpt-4.1', anthropic: 'claude-haiku-4-5', gemini: 'gemini-3.6-flash' };
const VENDORS = Object.keys(MODELS);
const DIRECTIONS = VENDORS.flatMap((from) => VENDORS.filter((to) => to !== from).map((to) => [from, to]));
const FORECAST = 'Sun in Oslo; Sun in Lima; Sun in Pune';

let fakes;
let client;

beforeEach(async () => {
  fakes = { openai: await serve(openai), anthropic: await serve(anthropic), gemini: await serve(gemini) };
});

afterEach(() => Promise.all(Object.values(fakes).map((fake) => fake.close())));

async function route(vendors, settings = {}, models = MODELS) {
  const providers = Object.fromEntries(
    vendors.map((name) => [name, { base_url: fakes[name].url, keys: 'test-key' }]),
  );
  const targets = vendors.map((name) => `${name}/${models[name]}`);
  const proxy = await startProxy({
    providers,
    routes: { chat: { targets, retry: { attempts: 1 }, ...settings } },
  });
  client = proxy.openai;
}

const WAYS = {
  whole: (request) => client.chat.completions.create({ model: 'chat', ...request }),
  streamed: (request) => client.chat.completions.stream({ model: 'chat', ...request }).finalChatCompletion(),
};

/** An agent's loop. `keep` is what it stores of each reply, and `between` runs after each step's tools. */
async function toolLoop(ask, keep, between = () => {}) {
  const messages = [{ role: 'developer', content: 'Be brief.' }, user('How is the weather?')];
  for (let step = 0; step < 5; step++) {
    const [{ message, finish_reason }] = (await ask({ messages, tools: [WEATHER], reasoning_effort: 'low' }))
      .choices;
    if (finish_reason !== 'tool_calls') return message.content;
    const results = message.tool_calls.map((call) =>
      result(call.id, `Sun in ${JSON.parse(call.function.arguments).city}`),
    );
    messages.push(keep(message), ...results);
    between(step, messages);
  }
  throw new Error('The loop did not end.');
}

const refusals = () => Object.values(fakes).flatMap((fake) => fake.refusals);
const lastSent = (vendor) => JSON.stringify(fakes[vendor].requests.at(-1).params);

describe.each(Object.entries(WAYS))('%s', (_, ask) => {
  describe.each([
    ['only the standard fields', standard],
    ['whole messages', (message) => message],
  ])('a tool loop that keeps %s', (_, keep) => {
    it.each(DIRECTIONS)('moves from %s to %s midway, and back', async (from, to) => {
      await route([from, to], { stay_for: false });
      const outage = (step) => {
        fakes[from].down = step === 0;
      };
      expect(await toolLoop(ask, keep, outage)).toBe(FORECAST);
      expect([fakes[from].requests.length, fakes[to].requests.length]).toEqual([2, 1]);
      expect(refusals()).toEqual([]);
    });
  });

  it('Claude gets its thinking blocks back', async () => {
    await route(['anthropic']);
    expect(await toolLoop(ask, standard)).toBe(FORECAST);
    expect(lastSent('anthropic').match(/"signature"/g)).toHaveLength(2);
    expect(refusals()).toEqual([]);
  });

  it('Gemini gets its own signatures back', async () => {
    await route(['gemini']);
    expect(await toolLoop(ask, standard)).toBe(FORECAST);
    expect(lastSent('gemini').match(/"thoughtSignature":"(?!skip)/g)).toHaveLength(2);
    expect(refusals()).toEqual([]);
  });

  it('a loop goes on after an edit to the history has spoilt a signature', async () => {
    await route(['anthropic'], {}, { anthropic: 'claude-opus-5-5' });
    const edit = (step, messages) => {
      if (step === 1) messages[0] = { role: 'developer', content: 'Be kind.' };
    };
    expect(await toolLoop(ask, standard, edit)).toBe(FORECAST);
    expect(refusals()).toEqual([expect.stringContaining('Invalid `signature`')]);
  });
});

const STORY_REQUEST = { messages: [user('Tell me a story.')] };

it.each(DIRECTIONS)('a stream cut on %s is resumed on %s', async (from, to) => {
  await route([from, to], { resume: true });
  fakes[from].cutAfter = 5;
  const { choices } = await WAYS.streamed(STORY_REQUEST);
  expect(choices[0]).toMatchObject({ message: { content: STORY }, finish_reason: 'stop' });
  expect(lastSent(to)).toContain('Once upon');
  expect(refusals()).toEqual([]);
});

describe.each(['anthropic', 'gemini'])('%s', (vendor) => {
  it('makes the SDK throw when its stream is cut', async () => {
    await route([vendor]);
    fakes[vendor].cutAfter = 5;
    await expect(WAYS.streamed(STORY_REQUEST)).rejects.toBeInstanceOf(OpenAI.APIError);
  });

  it("reports a stream's usage only when asked", async () => {
    await route([vendor]);
    expect((await WAYS.streamed(STORY_REQUEST)).usage).toBeUndefined();
    const { usage } = await WAYS.streamed({ ...STORY_REQUEST, stream_options: { include_usage: true } });
    expect(usage).toMatchObject(USAGE);
  });

  it('is skipped for what it cannot honour', async () => {
    await route([vendor, 'openai']);
    await WAYS.whole({ ...STORY_REQUEST, n: 2 });
    expect([fakes[vendor].requests.length, fakes.openai.requests.length]).toEqual([0, 1]);
  });

  it.each([
    [{ n: 2 }, 'n above 1'],
    [{ stop: 5 }, '"stop" must be a list'],
    [{ messages: [user([{ type: 'input_text' }])] }, 'content of type "input_text"'],
  ])('answers %j with a 400 that names the cause', async (fields, cause) => {
    await route([vendor]);
    await expect(WAYS.whole({ ...STORY_REQUEST, ...fields })).rejects.toMatchObject({
      status: 400,
      message: expect.stringContaining(cause),
    });
  });

  it("has its error told in OpenAI's shape", async () => {
    await route([vendor]);
    fakes[vendor].down = true;
    await expect(WAYS.whole(STORY_REQUEST)).rejects.toMatchObject({
      error: { type: 'server_error', message: expect.stringContaining('Overloaded') },
    });
  });
});

it.each([0, 2])('a bare JSON error after %i of Gemini’s events reaches the caller', async (events) => {
  await fakes.gemini.close();
  fakes.gemini = await serve({
    ...gemini,
    trailer: JSON.stringify(gemini.error(503, 'Overloaded'), null, 2),
  });
  fakes.gemini.cutAfter = events;
  await route(['gemini']);
  await expect(WAYS.streamed(STORY_REQUEST)).rejects.toThrow('Overloaded');
});
