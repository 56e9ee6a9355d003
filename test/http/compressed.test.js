import zlib from 'node:zlib';
import { expect, test } from 'vitest';
import { HELLO, readReply, startChain } from '../support/proxy.js';
import { answers } from '../support/upstream.js';

const ENCODERS = Object.entries({
  gzip: zlib.gzipSync,
  deflate: zlib.deflateSync,
  br: zlib.brotliCompressSync,
  zstd: zlib.zstdCompressSync,
}).filter(([, encode]) => encode);

const request = (user = '') => JSON.stringify({ model: 'chat', messages: HELLO, user });

async function start() {
  const { proxy, a } = await startChain({ a: answers('Hi') }, { top: { limits: { max_body: '200KB' } } });
  const send = async (encoding, body) =>
    readReply(
      await fetch(`${proxy.url}/v1/chat/completions`, {
        method: 'POST',
        headers: { 'content-encoding': encoding },
        body,
      }),
    );
  return { proxy, a, send };
}

test.each(ENCODERS)(
  'a request in %s is read, and limited by what it expands to',
  async (encoding, encode) => {
    const { proxy, a, send } = await start();
    const long = 'x'.repeat(100_000);
    expect((await send(encoding, encode(request(long)))).text).toBe('Hi');
    expect(a.calls[0].body.user).toBe(long);
    expect(a.calls[0].headers).not.toHaveProperty('content-encoding');

    expect((await send(encoding, encode(request(long.repeat(3))))).error.code).toBe('request_too_large');
    expect((await send(encoding, request())).error.message).toContain(`not valid ${encoding}`);
    expect((await send(encoding, encode(request(long)).subarray(0, 30))).status).toBe(400);
    expect([a.calls.length, await proxy.metric('buffered_bytes')]).toEqual([1, 0]);
  },
);

test('an encoding that cannot be read is named', async () => {
  const { send } = await start();
  expect(await send('gzip, br', request())).toMatchObject({
    status: 415,
    raw: expect.stringContaining('gzip, br'),
  });
  for (const none of ['identity', 'UTF-8']) expect((await send(none, request())).text).toBe('Hi');
});

test.skipIf(zlib.zstdCompressSync)('zstd on a Node that lacks it says which Node has it', async () => {
  const { status, error } = await (await start()).send('zstd', 'anything');
  expect(status).toBe(415);
  expect(error.message).toContain('Node 22.15 or later');
});
