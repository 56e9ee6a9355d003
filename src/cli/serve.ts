import { watchFile } from 'node:fs';
import { setFlagsFromString } from 'node:v8';
import type { Logger } from 'pino';
import { type ConfigSource, pathsOf } from '../config/index.js';
import { createLogger, flushLog } from '../features/log/logger.js';
import type { Service } from '../service.js';
import { VERSION } from '../version.js';

export interface ServeOptions {
  config?: string;
  port: number;
  host: string;
  allowAnonymous?: boolean;
  watch?: boolean;
  workers: number;
  logLevel: string;
}

// Polling sees a file that an editor or Kubernetes has replaced, where a watch on the old one would not.
const WATCH_EVERY_MS = 300;
// V8 would let the heap grow fourfold between collections. With 5,000 streams open, this saves 4 to 10 MB.
const HEAP_FLAG = '--heap-growing-percent=100';

export async function serve(chain: string[], options: ServeOptions): Promise<void> {
  setFlagsFromString(HEAP_FLAG);
  const source = { file: options.config, chain };
  const log = createLogger(options.logLevel);
  const service = await start(source, options, log);

  const reload = async () => {
    try {
      log.info(await service.reload(), 'config reloaded');
    } catch (error) {
      log.error({ cause: (error as Error).message }, 'config not reloaded: the old one stays in use');
    }
  };
  let isStopping = false;
  const stop = async (signal: string) => {
    // Whoever presses Ctrl-C twice does not want to wait.
    if (isStopping && signal === 'SIGINT') process.exit(130);
    isStopping = true;
    const [inFlight, closed] = [service.inFlight(), service.close()];
    log.info({ signal, in_flight: await inFlight }, 'draining');
    await closed;
    await flushLog();
    process.exit(0);
  };
  process.on('SIGHUP', reload).on('SIGTERM', stop).on('SIGINT', stop);
  for (const path of options.watch ? pathsOf(source) : []) {
    // A file that does not exist is reported once, as changed from nothing to nothing.
    watchFile(path, { interval: WATCH_EVERY_MS }, (now, before) => (now.ino || before.ino) && reload());
  }

  const { url, ...config } = await service.listen(options);
  log.info({ url, base_url: `${url}/v1`, version: VERSION, ...config }, 'listening');
}

/** A primary serves no request, so it never loads the proxy's code. */
async function start(source: ConfigSource, options: ServeOptions, log: Logger): Promise<Service> {
  const { workers, allowAnonymous } = options;
  if (workers === 1)
    return (await import('../service.js')).LocalService.start(source, { log, allowAnonymous });
  const { Primary } = await import('../cluster/primary.js');
  return new Primary({ workers, source, allowAnonymous, log, nodeFlags: [HEAP_FLAG] });
}
