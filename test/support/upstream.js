// A provider on loopback that does what a test's script says, and the parts that scripts are made of.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { parseJson } from '../../src/core/index.js';

/**
 * Starts a provider that lasts for the current test. `script(call, response)` answers each call;
 * `calls` keeps them: `{ number, method, path, headers, key, bytes, text, body, closed }`.
 */
export async function startUpstream(script) {
  const calls = [];
  const server = createServer({ keepAliveTimeout: 60_000 }, async (request, response) => {
    const bytes = await buffer(request).catch(() => undefined);
    if (!bytes) return;
    const text = bytes.toString();
    const { method, url: path, headers } = request;
    const key = headers.authorization?.slice('Bearer '.length);
    const closed = once(response, 'close');
    const call = {
      number: calls.length + 1,
      method,
      path,
      headers,
      key,
      bytes,
      text,
      body: parseJson(text),
      closed,
    };
    calls.push(call);
    const isJson = method === 'POST' && /json/.test(headers['content-type']);
    await (call.body || !isJson ? script : refuses(400, 'The body is not JSON.'))(call, response);
  });
  await once(server.listen({ port: 0, host: '127.0.0.1', backlog: 4096 }), 'listening');
  const stop = () => void server.close().closeAllConnections();
  onTestFinished(stop);
  return { url: `http://127.0.0.1:${server.address().port}/v1`, calls, server, stop };
}

export const USAGE = { prompt_tokens: 12, completion_tokens: 8, total_tokens: 20 };
export const DONE = 'data: [DONE]\n\n';
export const sse = (data) => `data: ${JSON.stringify(data)}\n\n`;

/** A long word that does not repeat itself, so that an answer made of it is no loop. */
export function filler(length) {
  let text = '';
  while (text.length < length) text += `x${text.length}`;
  return text.slice(0, length);
}

const head = ({ number, body }, object) => ({
  id: `${body.model}-${number}`,
  object,
  created: 1,
  model: body.model,
});

export function chunk(call, delta, finish_reason = null) {
  return sse({ ...head(call, 'chat.completion.chunk'), choices: [{ index: 0, delta, finish_reason }] });
}

export function completion(call, message, finish_reason = 'stop', usage = USAGE) {
  const choices = [{ index: 0, message: { role: 'assistant', ...message }, finish_reason }];
  return { ...head(call, 'chat.completion'), choices, usage };
}

export function sendJson(response, status, value, headers = {}) {
  response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(value));
}

/** Opens a stream and sends `text` a word at a time. Resolves when that has left. */
export function beginStream(call, response, text = '') {
  const words = text.split(/(?<= )/).filter(Boolean);
  const events = [{ role: 'assistant', content: '' }, ...words.map((content) => ({ content }))];
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  return new Promise((sent) => response.write(events.map((delta) => chunk(call, delta)).join(''), sent));
}

// Scripts.

/** Answers whole, as JSON or a stream. A stream reports usage if it was asked to. */
export function answers(text, { finish = 'stop', usage = USAGE } = {}) {
  return (call, response) => {
    if (!call.body.stream) return sendJson(response, 200, completion(call, { content: text }, finish, usage));
    beginStream(call, response, text);
    const counted = sse({ ...head(call, 'chat.completion.chunk'), choices: [], usage });
    response.end(chunk(call, {}, finish) + (call.body.stream_options?.include_usage ? counted : '') + DONE);
  };
}

export function refuses(status, message, { headers, ...fields } = {}) {
  return (_call, response) => sendJson(response, status, { error: { message, ...fields } }, headers);
}

export const isDown = refuses(503, 'The service is unavailable.');
export const rejectsKey = refuses(401, 'Incorrect API key provided.', { code: 'invalid_api_key' });
export const throttles = (seconds) =>
  refuses(429, 'Too many requests.', { headers: { 'retry-after': seconds } });
export const hangs = () => {};

/** Streams `text` and then drops the connection. */
export const breaksAfter = (text) => async (call, response) => {
  await beginStream(call, response, text);
  response.destroy();
};

/** Each script answers one call, and the last answers all the rest. */
export function inOrder(...scripts) {
  return (call, response) => scripts[Math.min(call.number, scripts.length) - 1](call, response);
}
