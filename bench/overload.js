// Ten times max_in_flight at once. Usage: node bench/overload.js [max_in_flight]
import { bodyOf, call, history, median, megabytes, startProvider, startUnderstudy } from './support/rig.js';

const limit = Number(process.argv[2] ?? 1000);
const PROVIDER_MS = 10_000;

const provider = await startProvider();
const proxy = await startUnderstudy(provider, `slow-${PROVIDER_MS}`, {
  top: { limits: { max_in_flight: limit } },
});
const body = bodyOf({ messages: history(20_000) });

async function burst(name, count) {
  const results = await Promise.all(
    Array.from({ length: count }, async () => {
      const started = performance.now();
      return {
        status: await call(proxy, body, { agent: false }),
        ms: Math.round(performance.now() - started),
      };
    }),
  );
  for (const status of new Set(results.map(({ status }) => status))) {
    const times = results.filter((result) => result.status === status).map(({ ms }) => ms);
    console.log(
      `${name}: ${times.length} got ${status || 'no reply'}, median ${median(times)} ms, slowest ${Math.max(...times)} ms`,
    );
  }
}

console.log(`max_in_flight is ${limit}, and the provider takes ${PROVIDER_MS} ms.`);
await burst('burst', 10 * limit);
await burst('straight after', 100);
console.log(`peak memory: ${megabytes(proxy, 'VmHWM')} MB`);
process.exit();
