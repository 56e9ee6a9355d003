// How time and memory grow with a body's size and a stream's length. Each row has a new process.
import { bodyOf, call, cpuMs, history, megabytes, startProvider, startUnderstudy } from './support/rig.js';

const provider = await startProvider();

async function cost(behaviour, body, times) {
  const proxy = await startUnderstudy(provider, behaviour);
  const idle = megabytes(proxy, 'VmRSS');
  const once = async () => {
    if ((await call(proxy, body)) !== 200) throw new Error('A call failed.');
  };
  await once();
  const row = { 'peak MB over idle, first call': megabytes(proxy, 'VmHWM') - idle };
  const before = cpuMs(proxy);
  for (let left = times; left > 0; left--) await once();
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
process.exit();
