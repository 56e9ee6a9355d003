// The real loop and policies, with no sockets and a clock that the test winds on.
import { onTestFinished, vi } from 'vitest';
import { geminiStreamEndpoint } from '../../providers/dialects/gemini/caller/index.js';
import { endpointNamed } from '../../providers/index.js';
import { resolveConfig } from '../../src/config/index.js';
import { ANONYMOUS, keyIn, parseJson, Rope } from '../../src/core/index.js';
import { Memory } from '../../src/core/memory.js';
import { serve } from '../../src/engine/loop.js';
import { Observers } from '../../src/engine/observer.js';
import { MemorySink } from '../../src/engine/sink.js';
import { callOf } from '../../src/http/call.js';
import { loadEngine } from '../../src/http/snapshot.js';
import { State } from '../../src/state/state.js';
import { HELLO } from './proxy.js';
import { chunk, completion, DONE } from './upstream.js';

// A reply is `{ status, headers, chunks, afterMs, reset }`, or a function of the call that gives one.
export const ok = (call) => ({
  chunks: [
    call.body.stream
      ? chunk(call, { content: 'Hi' }, 'stop') + DONE
      : JSON.stringify(completion(call, { content: 'Hi' })),
  ],
});
export const status = (code, message = 'No.', headers = {}) => ({
  status: code,
  headers,
  chunks: [JSON.stringify({ error: { message } })],
});
export const throttled = (seconds) =>
  status(429, 'Too many requests.', seconds ? { 'retry-after': String(seconds) } : {});
export const after = (afterMs, reply) => (call) => ({ ...resolved(reply, call), afterMs });
export const silent = { afterMs: Number.POSITIVE_INFINITY };
export const unreachable = (code = 'ECONNREFUSED') => ({ reset: code });
export const cutStream = (call) => ({
  chunks: [chunk(call, { content: `Part ${call.number}. ` })],
  reset: true,
});
export const sequence =
  (...replies) =>
  (call) =>
    resolved(replies[Math.min(call.number, replies.length) - 1], call);

const resolved = (reply, call) => (typeof reply === 'function' ? reply(call) : reply);

/** The fields of a chat request, and the headers of a caller. */
export const asking = (content, fields) => ({ messages: [{ role: 'user', content }], ...fields });
export const from = (token) => ({ authorization: `Bearer ${token}` });

const QUESTIONS = {
  chat: { messages: HELLO },
  messages: { messages: HELLO, max_tokens: 1000 },
  responses: { input: HELLO },
  gemini: { contents: [{ parts: [{ text: 'Hello' }] }] },
};

/** Gemini has the model and the choice to stream in its URL. */
function headOf(dialect, stream) {
  const { endpoint } = endpointNamed(dialect);
  if (dialect !== 'gemini') return { endpoint };
  return {
    endpoint: stream ? geminiStreamEndpoint : endpoint,
    url: '?alt=sse',
    params: { resource: 'chat:' },
  };
}

/**
 * `replies` has a provider's reply under its name. Every random draw is `random`, or what it returns.
 * Requests are made in `dialect`.
 */
export async function simulate(
  replies,
  { route, keys = 1, providers, targets, top, random = 0.5, dialect = 'chat' } = {},
) {
  const names = Object.keys(replies);
  const provider = (name) => ({
    base_url: `http://${name}.invalid`,
    keys: Array.from({ length: keys }, (_, at) => `${name}${at + 1}`),
    ...providers?.[name],
  });
  const config = resolveConfig({
    providers: Object.fromEntries(names.map((name) => [name, { type: 'openai', ...provider(name) }])),
    routes: {
      chat: { targets: names.map((name) => ({ provider: name, model: 'm', ...targets?.[name] })), ...route },
    },
    ...top,
  });
  const start = 1_000_000;
  vi.useFakeTimers({ now: start });
  onTestFinished(() => vi.useRealTimers());

  const calls = [];
  const pool = ({ name }) => ({
    dispatch({ path, headers, body }, handler) {
      const number = calls.filter((call) => call.name === name).length + 1;
      const call = {
        name,
        number,
        key: headers['x-api-key'] ?? headers['x-goog-api-key'] ?? headers.authorization.slice(7),
        path,
        at: Date.now() - start,
        body: parseJson(String(body?.next ? Buffer.concat([...body]) : body)),
      };
      calls.push(call);
      play(resolved(replies[name], call), call, handler);
    },
  });
  const clock = () => Date.now();
  const observers = new Observers();
  const crashes = [];
  observers.all.push({ crashed: (error) => crashes.push(error) });
  const { deps, routing } = await loadEngine(config, {
    clock,
    observers,
    state: new State(clock),
    memory: new Memory(),
    inBatch: queueMicrotask,
    transport: { pool, freshPool: pool },
    random: typeof random === 'function' ? random : () => random,
  });

  /** Starts a request. `done` gives its report, with what the caller was `sent`. */
  function begin(fields, headers = {}, spoil = (text) => text) {
    const bytes = Buffer.from(spoil(JSON.stringify({ model: 'chat', ...QUESTIONS[dialect], ...fields })));
    const token = keyIn(headers);
    const client = config.clients.find(({ key }) => key === token) ?? ANONYMOUS;
    const call = callOf(
      { id: 'id', ...headOf(dialect, fields?.stream), client, token, headers },
      new Rope().add(bytes),
      routing,
      clock(),
    );
    const sink = new KeepingSink();
    const done = serve(deps, call, sink).then((report) => ({
      ...report,
      sent: Buffer.concat(sink.frames.map(({ bytes, raw }) => bytes ?? Buffer.from(raw, 'latin1'))),
      frames: sink.frames,
      endings: sink.endings,
    }));
    return { done, leave: () => sink.running.stop() };
  }

  /** Winds the clock on until the promise settles. */
  async function finish(promise) {
    let isSettled = false;
    promise.finally(() => {
      isSettled = true;
    });
    await vi.advanceTimersByTimeAsync(0);
    while (!isSettled) {
      if (vi.getTimerCount() === 0) throw new Error('The loop is stuck, with no timer to wake it.');
      await vi.advanceTimersToNextTimerAsync();
      await vi.advanceTimersByTimeAsync(0);
    }
    return promise;
  }

  return {
    ...{ deps, calls, crashes, begin, finish },
    request: (...request) => finish(begin(...request).done),
    together: (count, fields) => finish(Promise.all(Array.from({ length: count }, () => begin(fields).done))),
    pass: (ms) => vi.advanceTimersByTimeAsync(ms),
    /** Each call so far, as its key and its time: `a1@250`. */
    trace: () => calls.map(({ key, at }) => `${key}@${at}`).join(' '),
    callsOn: (name) => calls.filter((call) => call.name === name).length,
  };
}

function play({ status = 200, headers = {}, chunks = [], afterMs = 0, reset }, call, handler) {
  let timer;
  const controller = {
    pause() {},
    resume() {},
    abort() {
      call.aborted = true;
      clearTimeout(timer);
    },
  };
  const respond = () => {
    if (chunks.length > 0) handler.onResponseStart(controller, status, headers);
    for (const piece of chunks) if (!call.aborted) handler.onResponseData(controller, Buffer.from(piece));
    if (call.aborted) return;
    const code = reset === true ? 'ECONNRESET' : reset;
    if (reset) handler.onResponseError(controller, Object.assign(new Error('reset'), { code }));
    else handler.onResponseEnd(controller);
  };
  if (typeof reset !== 'string') handler.onRequestStart(controller);
  if (afterMs === 0) queueMicrotask(respond);
  else if (Number.isFinite(afterMs)) timer = setTimeout(respond, afterMs);
}

class KeepingSink extends MemorySink {
  frames = [];
  endings = [];

  write(frame) {
    this.frames.push(frame);
  }

  answer(frame) {
    this.write(frame);
    this.endings.push('answer');
  }

  end() {
    this.endings.push('end');
  }

  refuse() {
    this.endings.push('refuse');
  }
}
