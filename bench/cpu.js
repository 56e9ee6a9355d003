// CPU per request, beside a yardstick. Usage: node bench/cpu.js [WORKLOAD]...
// Needs Linux, two cores and wrk; `redis` needs redis-server too.
import { execFile, execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import {
  bodyOf,
  call,
  cpuMs,
  history,
  median,
  megabytes,
  PATH,
  PATHS,
  scratch,
  start,
  startBareProxy,
  startProvider,
  startUnderstudy,
  streamBodyOf,
} from './support/rig.js';

const ROUNDS = 7;
const ROUND_SECONDS = 2;
const WARM_UP_SECONDS = 5;
const OPEN_STREAMS = 5000;

// The proxies have one core to themselves, and everything else shares the other.
const pin = ({ child }, core) =>
  execFileSync('taskset', ['--all-tasks', '--pid', '--cpu-list', core, String(child.pid)]);
const provider = await startProvider();
pin(provider, '1');

async function microsPerRequest(proxy, script, connections, seconds, path) {
  const before = cpuMs(proxy);
  const wrk = [
    'wrk',
    '-t',
    1,
    '-c',
    connections,
    '-d',
    seconds,
    '--timeout',
    30,
    '-s',
    script,
    proxy.url + proxy.base + path,
  ];
  const { stdout } = await promisify(execFile)('taskset', ['--cpu-list', '1', ...wrk.map(String)]);
  if (/Non-2xx|Socket errors/.test(stdout)) throw new Error(`Some requests failed:\n${stdout}`);
  return ((cpuMs(proxy) - before) * 1000) / Number(stdout.match(/(\d+) requests in/)[1]);
}

/** Loads the two in alternate rounds, so that a noisy machine slows both alike. */
async function compare(yardstick, subject, body, connections, path = PATH) {
  const script = join(scratch, 'post.lua');
  writeFileSync(
    script,
    `wrk.method = "POST"\nwrk.headers["authorization"] = "Bearer bench"\nwrk.body = [=====[${body}]=====]\n`,
  );
  const proxies = [await yardstick, await subject];
  const rounds = [];
  for (const proxy of proxies) pin(proxy, '0');
  for (let round = -1; round < ROUNDS; round++) {
    const costs = [];
    for (const proxy of proxies)
      costs.push(
        await microsPerRequest(proxy, script, connections, round < 0 ? WARM_UP_SECONDS : ROUND_SECONDS, path),
      );
    if (round >= 0) rounds.push(costs);
  }
  for (const proxy of proxies) proxy.stop();
  const [base, cost] = [0, 1].map((side) => Math.round(median(rounds.map((costs) => costs[side]))));
  return `${cost} µs against ${base} µs: ${median(rounds.map(([a, b]) => b / a)).toFixed(2)} times`;
}

const besideBare = (behaviour, body, connections) =>
  compare(startBareProxy(provider, behaviour), startUnderstudy(provider, behaviour), body, connections);
const besidePlain = (settings, plain) =>
  compare(
    startUnderstudy(provider, 'json', plain),
    startUnderstudy(provider, 'json', settings),
    bodyOf(),
    32,
  );

/** An agent's turn: a long history and a stream, with `resume`. */
const agent = (caller, target) => () =>
  compare(
    startBareProxy(provider, 'stream-100-10'),
    startUnderstudy(provider, 'stream-100-10', {
      route: { resume: true },
      ...(target === 'gemini' ? { type: target } : { target: { endpoints: [target] } }),
    }),
    streamBodyOf(caller, history(190_000)),
    50,
    PATHS[caller],
  );

async function memoryWithOpenStreams(starting) {
  const proxy = await starting;
  const opens = () =>
    new Promise((onFirstBytes, reject) =>
      call(proxy, bodyOf({ stream: true }), { agent: false, onFirstBytes }).then(reject),
    );
  for (let opened = 0; opened < OPEN_STREAMS; opened += 200)
    await Promise.all(Array.from({ length: 200 }, opens));
  await sleep(3000);
  const used = megabytes(proxy, 'VmRSS');
  proxy.stop();
  return used;
}

const WORKLOADS = {
  small: () => besideBare('json', bodyOf(), 32),
  large: () => besideBare('json', bodyOf({ messages: history(190_000) }), 16),
  stream: () => besideBare('stream-100-10', bodyOf({ stream: true }), 100),
  chat: agent('chat', 'chat'),
  messages: agent('messages', 'messages'),
  responses: agent('responses', 'responses'),
  gemini: agent('gemini', 'gemini'),
  'chat-to-messages': agent('chat', 'messages'),
  'messages-to-responses': agent('messages', 'responses'),
  'responses-to-messages': agent('responses', 'messages'),
  'gemini-to-messages': agent('gemini', 'messages'),
  async open() {
    const bare = await memoryWithOpenStreams(startBareProxy(provider, 'stream-120-1000'));
    return `${await memoryWithOpenStreams(startUnderstudy(provider, 'stream-120-1000'))} MB against ${bare} MB`;
  },
  ledger() {
    const clients = { bench: { key: 'bench', budget: { usd: 1e6, per: 'month' } } };
    return besidePlain({ top: { ledger: 'usage.db', clients }, target: { price: { input: 1, output: 4 } } });
  },
  async redis() {
    const redis = await start((port) => [
      'redis-server',
      '--bind',
      '127.0.0.1',
      '--port',
      port,
      '--save',
      '',
    ]);
    pin(redis, '1');
    return besidePlain({ top: { redis: `redis://127.0.0.1:${redis.port}` } });
  },
};

const asked = process.argv.slice(2);
for (const name of asked.length > 0 ? asked : ['small', 'large', 'stream', 'open']) {
  const result =
    (await WORKLOADS[name]?.()) ?? `no such workload; choose from ${Object.keys(WORKLOADS).join(', ')}`;
  console.log(`${name}: ${result}`);
}
process.exit();
