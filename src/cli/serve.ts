import { watchFile } from 'node:fs';
import { setFlagsFromString } from 'node:v8';
import { ConfigError, loadConfig, loadDraft } from '../config/index.js';
import type { Config } from '../core/index.js';
import { createLogger, flushLog } from '../features/log/logger.js';
import { ProxyHost } from '../proxy.js';
import { VERSION } from '../version.js';

export interface ServeOptions {
  config?: string;
  port: number;
  host: string;
  allowAnonymous?: boolean;
  watch?: boolean;
  logLevel: string;
}

// Polling sees a file that an editor or Kubernetes has replaced, where a watch on the old one would not.
const WATCH_EVERY_MS = 300;

export async function serve(chain: string[], options: ServeOptions): Promise<void> {
  // V8 would let the heap grow fourfold between collections. With 5,000 streams open, this saves 4 to 10 MB.
  setFlagsFromString('--heap-growing-percent=100');
  const load = () => loadConfig({ file: options.config, chain: chain.length > 0 ? chain : undefined });
  const { config, env, watched } = await load();
  const log = createLogger(options.logLevel);
  const proxy = await ProxyHost.start(config, { log, env, allowAnonymous: options.allowAnonymous });

  const reload = async () => {
    try {
      await proxy.reload(
        async () => (await load()).config,
        () => loadDraft({ file: options.config }),
      );
      log.info({ config_hash: proxy.config.hash, routes: chains(proxy.config) }, 'config reloaded');
    } catch (error) {
      log.error({ cause: (error as Error).message }, 'config not reloaded: the old one stays in use');
    }
  };
  const stop = async (signal: string) => {
    // Whoever presses Ctrl-C twice does not want to wait.
    if (proxy.isDraining && signal === 'SIGINT') process.exit(130);
    log.info({ signal, in_flight: proxy.inFlight }, 'draining');
    await proxy.close();
    await flushLog();
    process.exit(0);
  };
  process.on('SIGHUP', reload).on('SIGTERM', stop).on('SIGINT', stop);
  for (const path of options.watch ? watched : []) {
    // A file that does not exist is reported once, as changed from nothing to nothing.
    watchFile(path, { interval: WATCH_EVERY_MS }, (now, before) => (now.ino || before.ino) && reload());
  }

  const url = await proxy.listen(options.port, options.host).catch(({ code, message }) => {
    const hint =
      code === 'EADDRINUSE' ? 'Something else has that port: choose another with --port.' : message;
    throw new ConfigError(code ? `Cannot listen on ${options.host}:${options.port}. ${hint}` : message);
  });
  log.info(
    { url, base_url: `${url}/v1`, version: VERSION, config_hash: config.hash, routes: chains(config) },
    'listening',
  );
}

function chains({ routes, providers }: Config): Record<string, string[]> {
  const named = [...routes.values()].map(({ name, targets }) => [name, targets.map(({ id }) => id)]);
  return Object.fromEntries(
    named.length > 0 ? named : [...providers.keys()].map((name) => [`${name}/*`, [`${name}/*`]]),
  );
}
