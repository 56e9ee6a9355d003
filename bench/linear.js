// How time and memory grow with a body's size and a stream's length. Each row has a new process.

import { once } from 'node:events';
import { request } from 'node:http';
import { pipeline } from 'node:stream/promises';
import { ARGUMENT_BYTES } from './support/replies.js';
import { bodyOf, call, cpuMs, history, megabytes, startProvider, startUnderstudy } from './support/rig.js';

const provider = await startProvider();

async function cost(behaviour, body, times, settings) {
  // The provider says one token over and over, which the proxy would stop as a loop.
  const route = { check_answers: false, ...settings?.route };
  const proxy = await startUnderstudy(provider, behaviour, { ...settings, route });
  const idle = megabytes(proxy, 'VmRSS');
  const send = async () => {
    if ((await call(proxy, body)) !== 200) throw new Error('A call failed.');
  };
  await send();
  const row = { 'peak MB over idle, first call': megabytes(proxy, 'VmHWM') - idle };
  const before = cpuMs(proxy);
  for (let left = times; left > 0; left--) await send();
  row['CPU ms a call'] = Math.round(((cpuMs(proxy) - before) / times) * 10) / 10;
  proxy.stop();
  return row;
}

const bodies = {};
for (const size of [1, 5, 10, 20])
  bodies[`${size} MB`] = await cost('json', bodyOf({ messages: history(size * 2 ** 20) }), 400 / size);
console.table(bodies);

const streams = {};
for (const events of [10_000, 100_000, 1_000_000])
  streams[`${events} events`] = await cost(`stream-${events}-0`, bodyOf({ stream: true }), 2e6 / events);
console.table(streams);

const held = {};
for (const size of [0.25, 1, 4]) {
  const behaviour = `tool-${(size * 2 ** 20) / ARGUMENT_BYTES}`;
  held[`a tool call of ${size} MB`] = await cost(behaviour, bodyOf({ stream: true }), 8 / size, {
    route: { resume: true },
  });
}
console.table(held);

const uploads = {};
for (const size of [20, 200, 1000]) {
  const proxy = await startUnderstudy(provider, 'json', { top: { passthrough: 'main' } });
  const idle = megabytes(proxy, 'VmRSS');
  const upload = request(`${proxy.url}/v1/files`, { method: 'POST' });
  const [[response]] = await Promise.all([
    once(upload, 'response'),
    pipeline(Array(size).fill(Buffer.alloc(2 ** 20)), upload),
  ]);
  uploads[`an upload of ${size} MB`] = {
    status: response.statusCode,
    'peak MB over idle': megabytes(proxy, 'VmHWM') - idle,
  };
  proxy.stop();
}
console.table(uploads);
process.exit();
