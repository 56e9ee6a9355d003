import { Server } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import Anthropic from '@anthropic-ai/sdk';
import OpenAI, { toFile } from 'openai';
import { pino } from 'pino';
import { expect, onTestFinished, test, vi } from 'vitest';
import { createProxy } from '../../src/index.js';
import { eventually, startProgram } from '../support/process.js';
import { HELLO, readReply } from '../support/proxy.js';
import {
  answers,
  beginStream,
  breaksAfter,
  chunk,
  DONE,
  filler,
  hangs,
  inOrder,
  isDown,
  sendJson,
  startUpstream,
} from '../support/upstream.js';

const REQUEST = { model: 'chat', messages: HELLO };

const configOf = ({ url }, { route, ...top } = {}) => ({
  providers: { a: { type: 'openai', base_url: url, keys: 'sk-a-0123456789' } },
  routes: { chat: { targets: ['a/m'], ...route } },
  ...top,
});

/** A proxy that never listens, and SDKs that have their vendors' own base URLs. */
async function embed(script, settings) {
  const upstream = await startUpstream(script);
  const proxy = await createProxy(configOf(upstream, settings), { env: {}, log: pino({ level: 'silent' }) });
  onTestFinished(() => proxy.close());
  const { fetch } = proxy;
  // These are the SDKs' own paths, at a host that cannot exist.
  const options = { fetch, apiKey: 'app-key-0123456789', maxRetries: 0 };
  return {
    upstream,
    proxy,
    openai: new OpenAI({ ...options, baseURL: 'https://openai.invalid/v1' }),
    anthropic: new Anthropic({ ...options, baseURL: 'https://anthropic.invalid' }),
    post: (body, init) =>
      fetch('http://localhost/v1/chat/completions', {
        method: 'POST',
        body: JSON.stringify({ ...REQUEST, ...body }),
        ...init,
      }),
  };
}

test('both SDKs get whole answers and streams, and nothing listens', async () => {
  const { openai, anthropic } = await embed(answers('Hello there'));
  const listen = vi.spyOn(Server.prototype, 'listen');
  onTestFinished(() => listen.mockRestore());
  const { data, response } = await openai.chat.completions.create(REQUEST).withResponse();
  expect(data.choices[0].message.content).toBe('Hello there');
  expect([response instanceof Response, response.headers.get('x-understudy-provider')]).toEqual([true, 'a']);
  expect(await openai.chat.completions.stream(REQUEST).finalContent()).toBe('Hello there');
  expect(await anthropic.messages.stream({ ...REQUEST, max_tokens: 50 }).finalText()).toBe('Hello there');
  expect(listen).not.toHaveBeenCalled();
});

test('it takes a Request, a form, a large body and many calls at once', async () => {
  const { proxy, openai, post, upstream } = await embed((call, response) =>
    call.body ? answers('Hi')(call, response) : sendJson(response, 200, { text: 'Heard' }),
  );
  const request = new Request('http://localhost/v1/chat/completions', {
    method: 'POST',
    body: JSON.stringify(REQUEST),
  });
  expect((await readReply(await proxy.fetch(request))).text).toBe('Hi');
  const file = await toFile(Buffer.alloc(300_000, 7), 'a.wav');
  expect((await openai.audio.transcriptions.create({ model: 'chat', file })).text).toBe('Heard');
  const content = filler(2_000_000);
  await readReply(await post({ messages: [{ role: 'user', content }] }));
  expect(upstream.calls.at(-1).body.messages[0].content === content).toBe(true);
  const replies = await Promise.all(Array.from({ length: 50 }, () => post({ stream: true }).then(readReply)));
  expect(replies.map(({ text }) => text)).toEqual(Array(50).fill('Hi'));
});

test('a stream that breaks throws its cause in both SDKs, and breaks for a plain reader', async () => {
  const { openai, anthropic, post } = await embed(breaksAfter('Half an '), {
    route: { resume: false, retry: false, breaker: false },
  });
  const { wasAborted, error, text } = await readReply(await post({ stream: true }));
  expect([wasAborted, text]).toEqual([true, 'Half an ']);
  const cause = error.message.slice(0, 20);
  await expect(openai.chat.completions.stream(REQUEST).finalContent()).rejects.toThrow(cause);
  await expect(anthropic.messages.stream({ ...REQUEST, max_tokens: 50 }).finalText()).rejects.toThrow(cause);
});

test("a cancellation ends the provider's call, before the answer and during it", async () => {
  const { openai, upstream } = await embed(
    inOrder(hangs, (call, response) => beginStream(call, response, 'Half ')),
  );
  const controller = new AbortController();
  const waiting = openai.chat.completions.create(REQUEST, { signal: controller.signal });
  const failure = expect(waiting).rejects.toThrow(OpenAI.APIUserAbortError);
  await eventually(() => expect(upstream.calls).toHaveLength(1));
  controller.abort();
  await failure;
  await upstream.calls[0].closed;

  for await (const _ of await openai.chat.completions.create({ ...REQUEST, stream: true })) break;
  await upstream.calls[1].closed;
});

/** Streams 40 MB, as fast as it is read. */
function flood() {
  const sent = { bytes: 0, total: 40_000_000 };
  const content = filler(50_000);
  async function script(call, response) {
    await beginStream(call, response);
    for (; sent.bytes < sent.total && !response.destroyed; sent.bytes += content.length)
      await new Promise((written) => response.write(chunk(call, { content }), written));
    response.end(chunk(call, {}, 'stop') + DONE);
  }
  return { sent, script };
}

test('a reader that pauses holds the provider back, and then gets everything', async () => {
  const { sent, script } = flood();
  const { post } = await embed(script, { route: { check_answers: false } });
  const response = await post({ stream: true });
  for (let before = -1; before !== sent.bytes; await sleep(300)) before = sent.bytes;
  expect(sent.bytes).toBeLessThan(sent.total / 2);
  const { text, finish } = await readReply(response);
  expect([text.length, finish]).toEqual([sent.total, 'stop']);
});

test('a reader that never reads is cut off at read_timeout', async () => {
  const { post, upstream } = await embed(flood().script, {
    route: { check_answers: false },
    limits: { read_timeout: '200ms' },
  });
  const response = await post({ stream: true });
  await upstream.calls[0].closed;
  await expect(response.text()).rejects.toThrow(TypeError);
});

test('keys, limits and the pages work as they do on a port', async () => {
  const { proxy, openai, post } = await embed(answers('Hi'), {
    clients: { app: { key: 'app-key-0123456789', rpm: 2 } },
    limits: { max_body: '10KB' },
  });
  const headers = { authorization: 'Bearer app-key-0123456789' };
  expect((await post({})).status).toBe(401);
  expect((await post({ padding: filler(1_000_000) }, { headers })).status).toBe(413);
  await openai.chat.completions.create(REQUEST);
  await openai.chat.completions.create(REQUEST);
  await expect(openai.chat.completions.create(REQUEST)).rejects.toThrow(OpenAI.RateLimitError);
  expect((await openai.models.list()).data.map(({ id }) => id)).toEqual(['chat']);
  const metrics = await (await proxy.fetch('http://localhost/metrics')).text();
  expect(metrics).toContain('understudy_requests_total{route="chat",outcome="success"} 2');
});

test('close lets a stream finish, and refuses new calls', async () => {
  let finish;
  const { proxy, post } = await embed((call, response) => {
    finish = () => response.end(chunk(call, { content: 'done' }, 'stop') + DONE);
    return beginStream(call, response, 'half ');
  });
  const running = await post({ stream: true });
  const closed = proxy.close();
  await expect(post({})).rejects.toThrow('the proxy is closed');
  finish();
  await closed;
  expect(await readReply(running)).toMatchObject({ text: 'half done', wasAborted: false });
});

test('a program stays alive through a backoff, and ends by itself with no call to close', async () => {
  const upstream = await startUpstream(inOrder(isDown, answers('Embedded.')));
  const program = `
    import { createProxy } from '${new URL('../../dist/src/index.js', import.meta.url)}';
    globalThis.fetch = (await createProxy(${JSON.stringify(configOf(upstream))})).fetch;
    const body = '${JSON.stringify(REQUEST)}';
    console.log(await (await fetch('http://localhost/v1/chat/completions', { method: 'POST', body })).text());`;
  const { exited, output } = startProgram(process.execPath, ['--input-type=module', '-e', program], {
    env: {},
  });
  expect([await exited, output()]).toEqual([0, expect.stringContaining('Embedded.')]);
});
