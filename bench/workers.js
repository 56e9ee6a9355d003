// Throughput and memory by the number of workers. Usage: node bench/workers.js [seconds] [workers...]
import { readFileSync } from 'node:fs';
import { Agent } from 'node:http';
import { availableParallelism } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { bodyOf, call, cpuMs, megabytes, startProvider, startUnderstudy } from './support/rig.js';

const CONNECTIONS = 64;
const [seconds = 10, ...given] = process.argv.slice(2).map(Number);
const counts = given.length > 0 ? given : [1, 2, 4];
const body = bodyOf();
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

/** The proxy's process, and then its workers, in the shape that the rig reads. */
function processesOf({ child: { pid } }) {
  const workers = readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').split(' ').filter(Boolean);
  return [pid, ...workers].map((pid) => ({ child: { pid } }));
}

/** The port opens with the first worker. Each worker adds its own `max_in_flight` to the metric once it listens. */
async function untilAllListen({ url }, workers) {
  const line = `\nunderstudy_max_in_flight ${workers * CONNECTIONS * 2}\n`;
  while (!(await (await fetch(`${url}/metrics`)).text()).includes(line)) await sleep(100);
}

/** Keeps every connection busy for so long, and returns how many requests were answered. */
async function load(proxy, agent, ms) {
  const endsAt = performance.now() + ms;
  let answered = 0;
  async function caller() {
    for (; performance.now() < endsAt; answered++) {
      const status = await call(proxy, body, { agent });
      if (status !== 200) throw new Error(`A request got ${status || 'no reply'}.`);
    }
  }
  await Promise.all(Array.from({ length: CONNECTIONS }, caller));
  return answered;
}

const provider = await startProvider();
const rows = [];
for (const workers of counts) {
  const proxy = await startUnderstudy(provider, 'json', {
    top: { limits: { max_in_flight: CONNECTIONS * 2 } },
    args: ['--workers', String(workers)],
  });
  await untilAllListen(proxy, workers);
  const processes = processesOf(proxy);
  const memory = () => sum(processes.map((each) => megabytes(each, 'VmRSS')));
  const cpu = () => sum(processes.map(cpuMs));
  const idle = memory();
  const agent = new Agent({ keepAlive: true });
  await load(proxy, agent, seconds * 500);

  const [cpuBefore, startedAt] = [cpu(), performance.now()];
  const answered = await load(proxy, agent, seconds * 1000);
  const [usedMs, elapsedMs] = [cpu() - cpuBefore, performance.now() - startedAt];
  rows.push({
    workers,
    'requests a second': Math.round((answered * 1000) / elapsedMs),
    'CPU µs a request': Math.round((usedMs * 1000) / answered),
    'cores used': Number((usedMs / elapsedMs).toFixed(2)),
    'MB idle': idle,
    'MB loaded': memory(),
  });
  agent.destroy();
  proxy.stop();
}
console.log(`The proxy shares ${availableParallelism()} cores with the load and the provider.`);
console.table(rows);
process.exit();
