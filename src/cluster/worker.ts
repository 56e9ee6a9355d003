// The program that each worker runs. Node ends it at once if its primary is killed.
import cluster, { type Worker } from 'node:cluster';
import { ConfigError, loadDraft } from '../config/index.js';
import { createLogger, flushLog } from '../features/log/logger.js';
import { LocalService } from '../service.js';
import { setClockOrigin } from '../transport/clock.js';
import { Channel } from './channel.js';
import { sourceOf } from './config-files.js';
import type { Launch, PrimaryMethods, WorkerMethods } from './protocol.js';
import { Siblings } from './siblings.js';

let siblings: Siblings | undefined;
let starting: Promise<LocalService> | undefined;
let listening: Promise<unknown> | undefined;

async function start({ number, files, refused, logLevel, allowAnonymous, clockOrigin }: Launch) {
  setClockOrigin(clockOrigin);
  siblings = new Siblings(number, primary);
  const log = createLogger(logLevel).child({ worker: number });
  const service = await LocalService.start(sourceOf(files), { log, allowAnonymous, cluster: siblings });
  const { proxy } = service;
  // The other workers have revoked the keys that these configs removed, and so must this one.
  for (const { files: draft, cause } of refused) {
    const refuse = () => Promise.reject(new ConfigError(cause));
    await proxy.reload(refuse, () => loadDraft(sourceOf(draft))).catch(() => {});
  }
  siblings.poll('metrics', () => proxy.registry.getMetricsAsJSON());
  siblings.poll('in flight', () => proxy.inFlight);
  return service;
}

async function stop(): Promise<void> {
  // A worker that could not start has nothing to drain.
  await listening?.then(
    async () => (await starting)?.close(),
    () => {},
  );
  await flushLog();
  process.exit(0);
}

const methods: WorkerMethods = {
  start(launch) {
    starting = start(launch);
    const started = starting.then((service) => service.listen(launch.address));
    listening = started;
    return started;
  },
  reload: async (files) => (await (starting as Promise<LocalService>)).reload(sourceOf(files)),
  stop,
  merge: (fact) => siblings?.merge(fact),
  answer: (question, args) => siblings?.answer(question, args),
  ping() {},
};

const primary: Channel<PrimaryMethods> = new Channel(cluster.worker as Worker, methods);

// A terminal sends its signals to the primary too, which passes them on.
const ignore = () => {};
process.on('SIGINT', ignore).on('SIGHUP', ignore).on('SIGTERM', stop);
primary.tell('hello');
