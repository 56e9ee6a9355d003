import { setTimeout as sleep } from 'node:timers/promises';
import { ConfigError } from '../../config/index.js';
import { isLoopback } from '../../http/access.js';
import type { ProxyHost } from '../../proxy.js';
import { paint } from '../paint.js';
import { CHAT } from './callers.js';
import { narrate, narrateBusy, summarise } from './narrate.js';
import { scenesFor } from './scenes.js';
import { Stage } from './stage.js';

export interface DemoOptions {
  port: number;
  /** True if the user gave no `--port`, so that any other will do if the default is taken. */
  portIsDefault: boolean;
  host: string;
  allowAnonymous?: boolean;
}

// Time to read a line before the next one comes.
const READING_TIME_MS = 300;

const BUSY_GAP_MS = 100;

const say = (...lines: string[]) => console.log(lines.join('\n'));

/** Shows the proxy at work on two simulated providers, and then leaves it running. */
export async function demo(options: DemoOptions): Promise<void> {
  if (!isLoopback(options.host) && !options.allowAnonymous) {
    throw new ConfigError(
      `The demo has no client keys. To listen on ${options.host}, add --allow-anonymous.`,
    );
  }
  const stage = new Stage();
  await stage.open(options.allowAnonymous);
  const url = await listen(stage.proxy, options);
  // Nothing here is worth draining: no answer is real, and nothing is stored.
  const stop = () => process.exit(0);
  process.on('SIGINT', stop).on('SIGTERM', stop);

  say(
    paint('bold', 'Understudy demo'),
    `The real proxy, in front of two simulated providers: ${stage.primary.name} and ${stage.backup.name}.`,
    'No model is called, and no key is needed.',
    `Watch it live: ${paint('underline', `${url}/status`)}`,
  );
  await perform(stage, url);
  say(
    '',
    paint('bold', summarise(stage.results)),
    '',
    'The proxy is still running. Try it from another terminal:',
    '',
    `  curl ${url}${CHAT.path} -H 'content-type: application/json' -d '${JSON.stringify(CHAT.request)}'`,
    '',
    `  Status page           ${paint('underline', `${url}/status`)}`,
    `  OpenAI's base URL     ${url}/v1`,
    `  Anthropic's base URL  ${url}`,
    `  Google's base URL     ${url}`,
    '',
    'For real providers, run `understudy init`. Ctrl-C ends the demo.',
  );
}

async function perform(stage: Stage, url: string): Promise<void> {
  for (const [index, scene] of scenesFor(stage.primary).entries()) {
    await sleep(READING_TIME_MS);
    say('', paint('bold', `${index + 1}. ${scene.title}`));
    Object.assign(stage.primary, scene.faults);
    if (scene.waits) {
      const ends = stage.results.flatMap(({ facts }) => facts.map(({ until }) => until));
      await sleep(Math.max(0, Math.max(...ends) - Date.now()));
    }
    const request = () => stage.request(url, scene.caller ?? CHAT, scene.stream ?? false);
    if (scene.isBusy) {
      const results = Array.from({ length: scene.requests }, (_, at) =>
        sleep(at * BUSY_GAP_MS).then(request),
      );
      say(...narrateBusy(await Promise.all(results)));
    } else {
      for (let sent = 0; sent < scene.requests; sent++)
        say(...narrate(await sleep(READING_TIME_MS).then(request)));
    }
    stage.primary.recover();
  }
}

/** Resolves to an address that a caller on this machine can use. */
async function listen(proxy: ProxyHost, { port, portIsDefault, host }: DemoOptions): Promise<string> {
  try {
    const url = await proxy.listen(port, host);
    return url.replace('//0.0.0.0:', '//127.0.0.1:').replace('//[::]:', '//[::1]:');
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    if (code === 'EADDRINUSE' && portIsDefault) return listen(proxy, { port: 0, portIsDefault: false, host });
    const hint =
      code === 'EADDRINUSE' ? 'Something else has that port: choose another with --port.' : message;
    throw new ConfigError(`Cannot listen on ${host}:${port}. ${hint}`);
  }
}
