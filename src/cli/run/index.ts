import { randomBytes } from 'node:crypto';
import { pino } from 'pino';
import { readSources } from '../../config/index.js';
import type { Env } from '../../config/variables.js';
import type { Config } from '../../core/index.js';
import { printable } from '../../core/printable.js';
import { ProxyHost } from '../../proxy.js';
import { agentFor } from './agents/index.js';
import { exitLike, runChild } from './child.js';
import type { RunOptions } from './command.js';
import { configFor } from './config.js';
import { installGate, type Secrets } from './gate.js';
import { noticeOf } from './notice.js';
import { Summary } from './summary.js';

const HOST = '127.0.0.1';

const tell = (lines: string[]) => console.error(lines.map(printable).join('\n'));
const newSecret = () => randomBytes(16).toString('hex');

/** Runs a command behind a proxy of its own, and exits as the command did. */
export async function run(command: string, args: string[], options: RunOptions): Promise<void> {
  const { env, stdin, stdout } = process;
  const agent = agentFor(command, options.agent);
  const setup = await agent.setUp({ command, args, env });
  const isWatched = Boolean(stdin.isTTY && stdout.isTTY) && !args.some((arg) => agent.unattended?.test(arg));
  const secrets: Secrets = { client: newSecret(), admin: newSecret() };
  const sources = await readSources({ file: options.config });
  const config = await configFor(sources, { agent, setup, options, isWatched, secrets });

  // The screen is the agent's until it ends, so the proxy's errors are kept for the summary.
  const summary = new Summary();
  const log = pino({ level: 'error' }, { write: (line) => summary.logged(JSON.parse(line)) });
  process.removeAllListeners('warning');
  const proxy = await ProxyHost.start(config, { env: sources.env, log, observer: summary });
  installGate(proxy.server, secrets);
  const origin = await proxy.listen(0, HOST);
  const url = `${origin}/${secrets.client}`;

  const pointed = setup.point({
    url,
    origin,
    key: secrets.client,
    wantsCredential: (vendor) => wantsCredential(config, vendor),
  });
  tell(noticeOf(config, agent.name, setup.primaries[0].vendor, sources.file?.path));
  const ending = await runChild(command, pointed.args ?? args, {
    ...env,
    ...pointed.env,
    ...bypassOfHttpProxy(env),
    UNDERSTUDY_URL: url,
  });
  await proxy.close();
  tell(ending.problem ? [ending.problem] : summary.lines(agent.name));
  await exitLike(ending);
}

function wantsCredential({ providers }: Config, vendor: string): boolean {
  const types = vendor === 'openai' ? [vendor, 'chatgpt'] : [vendor];
  return [...providers.values()].some(({ type, usesCallersKey }) => usesCallersKey && types.includes(type));
}

/** A company's HTTP proxy cannot reach this machine's loopback, and must not be shown the agent's requests. */
function bypassOfHttpProxy(env: Env): Env {
  if (!Object.keys(env).some((name) => /^(?:https?|all)_proxy$/i.test(name))) return {};
  const listed = env.no_proxy || env.NO_PROXY;
  const hosts = listed === '*' ? listed : [listed, HOST].filter(Boolean).join(',');
  return { NO_PROXY: hosts, no_proxy: hosts };
}
