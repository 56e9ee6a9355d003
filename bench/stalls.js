// How long each of the proxy's long jobs keeps a bystander waiting.
import { setTimeout as sleep } from 'node:timers/promises';
import {
  bodyOf,
  call,
  history,
  median,
  PATHS,
  startProvider,
  startUnderstudy,
  streamBodyOf,
} from './support/rig.js';

const ROUNDS = 5;
const SETTLE_MS = 600;
const provider = await startProvider();
const turns = history(20 * 2 ** 20);
const huge = bodyOf({ messages: turns, stream: true });
const routes = Object.fromEntries(
  Array.from({ length: 500 }, (_, at) => [`route-${at}`, [`main/a${at}`, `main/b${at}`]]),
);

async function timed(work) {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

async function longestWait(settings, job) {
  const proxy = await startUnderstudy(provider, 'stream-5-0', settings);
  const waits = [];
  for (let round = 0; round < ROUNDS; round++) {
    let [isBusy, longest] = [true, 0];
    // Some of the work follows the reply.
    const done = Promise.resolve(job(proxy))
      .then(() => sleep(SETTLE_MS))
      .finally(() => {
        isBusy = false;
      });
    while (isBusy) longest = Math.max(longest, await timed(() => get(proxy, '/healthz')));
    await done;
    waits.push(longest);
  }
  proxy.stop();
  return Math.round(median(waits));
}

const get = async ({ url }, path) => (await fetch(url + path)).arrayBuffer();
const sends = (body, path) => async (proxy) => {
  if ((await call(proxy, body, { path })) !== 200) throw new Error('A call failed.');
};
const from = (dialect, to) => [
  { route: { resume: true }, target: { endpoints: [to] } },
  sends(streamBodyOf(dialect, turns), PATHS[dialect]),
];

const JOBS = {
  '20 MB, relayed': [{}, sends(huge)],
  '20 MB, chat to Messages': from('chat', 'messages'),
  '20 MB, Messages to Responses': from('messages', 'responses'),
  '20 MB, Responses to chat': from('responses', 'chat'),
  '20 MB, compressed': [
    { route: { compression: 'extractive' }, target: { context_window: 128_000 } },
    sends(huge),
  ],
  "20 MB, the cache's key": [{ route: { cache: {} } }, sends(huge)],
  '20 MB, recorded': [{ top: { recorder: 'calls.jsonl' } }, sends(huge)],
  '/metrics, 500 routes': [{ top: { routes } }, (proxy) => get(proxy, '/metrics')],
  '/status.json, 500 routes': [{ top: { routes } }, (proxy) => get(proxy, '/status.json')],
  'a reload, 500 routes': [{ top: { routes } }, ({ child }) => child.kill('SIGHUP')],
};

const parses = [];
for (let round = 0; round < ROUNDS; round++) parses.push(await timed(() => JSON.parse(huge)));
console.log(`One JSON.parse of 20 MB: ${Math.round(median(parses))} ms`);
for (const [name, job] of Object.entries(JOBS)) console.log(`${name}: ${await longestWait(...job)} ms`);
process.exit();
