// The proxy, in the test's own process.
import OpenAI from 'openai';
import { pino } from 'pino';
import { onTestFinished } from 'vitest';
import { createProxy } from '../../src/index.js';
import { startUpstream } from './upstream.js';

export const HELLO = [{ role: 'user', content: 'Hello' }];
/** `metric` sends this, so a config with this `admin_key` shows its series by client. */
export const ADMIN_KEY = 'admin-key-0123456789';

/** Starts a proxy that lasts for the current test. `options` are those of `createProxy`. */
export async function startProxy(config, options = {}) {
  const logs = [];
  const log = pino({ base: undefined }, { write: (line) => logs.push(JSON.parse(line)) });
  const proxy = await createProxy({ drain: '100ms', ...config }, { log, env: {}, ...options });
  const url = await proxy.listen({ port: 0 });
  onTestFinished(() => proxy.close());
  return { ...proxy, ...clientOf(url), logs };
}

/** Ways to call a proxy at `url`. */
export function clientOf(url) {
  const post = (path, body, { headers, signal } = {}) =>
    fetch(url + path, {
      method: 'POST',
      headers: { 'content-type': 'application/json', ...headers },
      body: typeof body === 'string' ? body : JSON.stringify(body),
      signal,
    });
  /** Calls the route `chat`, and resolves at the reply's headers. */
  const beginChat = (body, init) =>
    post('/v1/chat/completions', { model: 'chat', messages: HELLO, ...body }, init);
  return {
    url,
    post,
    beginChat,
    openai: new OpenAI({ baseURL: `${url}/v1`, apiKey: 'any', maxRetries: 0 }),
    /** Calls the route `chat`, and reads the reply to its end. */
    chat: async (body, init) => readReply(await beginChat(body, init)),
    /** The sum of the series of `understudy_<name>` that have these labels. */
    async metric(name, labels = {}) {
      const wanted = Object.entries(labels).map(([label, value]) => `${label}="${value}"`);
      const headers = { authorization: `Bearer ${ADMIN_KEY}` };
      const lines = (await (await fetch(`${url}/metrics`, { headers })).text()).split('\n');
      return lines
        .filter(
          (line) =>
            line.split(/[{ ]/)[0] === `understudy_${name}` && wanted.every((pair) => line.includes(pair)),
        )
        .reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
    },
  };
}

/** A body as far as it came, and whether its connection broke. */
export async function readBody(response) {
  const chunks = [];
  try {
    for await (const chunk of response.body) chunks.push(chunk);
    return { raw: Buffer.concat(chunks).toString(), wasAborted: false };
  } catch (error) {
    if (error.name !== 'TypeError') throw error;
    return { raw: Buffer.concat(chunks).toString(), wasAborted: true };
  }
}

/** `{ status, headers, raw, wasAborted, events, text, finish, error }` of a JSON reply or a stream. */
export async function readReply(response) {
  const { raw, wasAborted } = await readBody(response);
  const isStream = response.headers.get('content-type').includes('event-stream');
  const texts = isStream ? [...raw.matchAll(/^data: ?(\{.*)$/gm)].map((match) => match[1]) : [raw];
  const events = texts.map((text) => JSON.parse(text));
  const choices = events.flatMap((event) => event.choices ?? []);
  return {
    status: response.status,
    headers: Object.fromEntries(response.headers),
    raw,
    wasAborted,
    events,
    text: choices.map((choice) => (choice.message ?? choice.delta)?.content ?? '').join(''),
    finish: choices.map((choice) => choice.finish_reason ?? '').join('') || undefined,
    error: events.find((event) => event.error)?.error,
  };
}

/**
 * A proxy whose route `chat` goes down one scripted provider for each entry of `scripts`. The provider
 * `a` has the model `a-model` and the key `sk-a-0123456789`. `settings` may add to the `route`, to the
 * `providers` and `targets` by name, and to the `top` of the config.
 */
export async function startChain(scripts, { route, providers, targets, top, options } = {}) {
  const upstreams = {};
  const config = {
    providers: {},
    routes: { chat: { targets: [], retry: { base_delay: '2ms' }, ...route } },
    ...top,
  };
  for (const [name, script] of Object.entries(scripts)) {
    upstreams[name] = await startUpstream(script);
    config.providers[name] = {
      type: 'openai',
      base_url: upstreams[name].url,
      keys: [`sk-${name}-0123456789`],
      ...providers?.[name],
    };
    if (!route?.targets)
      config.routes.chat.targets.push({ provider: name, model: `${name}-model`, ...targets?.[name] });
  }
  return { proxy: await startProxy(config, options), config, ...upstreams };
}
