// Loaded into the proxy by the soak test, to answer what only the process itself can count.
import { createHook } from 'node:async_hooks';
import { readdirSync } from 'node:fs';

const timers = new Set();
createHook({
  init: (id, type) => type === 'Timeout' && timers.add(id),
  destroy: (id) => timers.delete(id),
}).enable();

process.on('message', () => {
  globalThis.gc();
  const { heapUsed, external, rss } = process.memoryUsage();
  const megabytes = (bytes) => Math.round(bytes / 2 ** 20 / 0.1) / 10;
  process.send({
    'heap and buffers MB': megabytes(heapUsed + external),
    'resident MB': megabytes(rss),
    'open files and sockets': readdirSync('/proc/self/fd').length,
    timers: timers.size,
  });
});
