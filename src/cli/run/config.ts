// A run's config: the user's, if there is one, with what it leaves out filled in.
import { mkdir } from 'node:fs/promises';
import { dirname } from 'node:path';
import { codeOf } from '../../config/files.js';
import { ConfigError, configFrom, type Sources, usualLedger } from '../../config/index.js';
import { suggest } from '../../config/problems.js';
import { isMapping } from '../../config/tree.js';
import type { Config } from '../../core/index.js';
import type { Agent, Setup } from './agents/agent.js';
import type { RunOptions } from './command.js';
import type { Secrets } from './gate.js';
import { defaultRouting } from './routes.js';

interface Run {
  readonly agent: Agent;
  readonly setup: Setup;
  readonly options: RunOptions;
  readonly isWatched: boolean;
  readonly secrets: Secrets;
}

type Mapping = Record<PropertyKey, unknown>;

const WATCHED = { resume: true, wait_out: '10m' };
/** Six hours outlast a plan's five-hour limit. */
const UNATTENDED = { resume: 'whole', wait_out: '6h' };

/** A section that is no mapping is kept as it is, so that its mistake is reported. */
const overlay = (under: Mapping, over: unknown) =>
  isMapping(over) ? { ...under, ...withoutNulls(over, under) } : (over ?? under);

/** A provider that is listed with no settings must not undo those that the run has found for it. */
const withoutNulls = (over: Mapping, under: Mapping) =>
  Object.fromEntries(Object.entries(over).filter(([name, value]) => value !== null || !(name in under)));

export async function configFor(sources: Sources, run: Run): Promise<Config> {
  const { agent, setup, options, isWatched, secrets } = run;
  const written = sources.file?.input ?? {};
  if (!isMapping(written)) return configFrom(sources, written);

  const hasRoutes = !options.fallback && Object.keys(written.routes ?? {}).length > 0;
  const routing = hasRoutes ? undefined : defaultRouting(setup, sources.layers, options);
  // A config's providers may have models with no price, which a budget could not count.
  const mayGoDirect = routing?.direct !== false && !(options.budget && written.providers);
  return configFrom(sources, {
    ...written,
    ...(routing && {
      providers: overlay(routing.providers, written.providers),
      routes: routing.routes,
      passthrough: written.passthrough ?? routing.passthrough,
    }),
    defaults: overlay({ ...(isWatched ? WATCHED : UNATTENDED), ...agent.defaults }, written.defaults),
    ledger: written.ledger ?? (await newLedger(sources)),
    clients: clientsOf(written.clients, run, mayGoDirect),
    admin_key: secrets.admin,
    // Once the agent has ended, a request can only be from something that it left running.
    drain: '0s',
  });
}

async function newLedger({ layers }: Sources): Promise<string | undefined> {
  const path = usualLedger(layers.at(-1) ?? {});
  if (!path) return undefined;
  const folder = dirname(path);
  await mkdir(folder, { recursive: true, mode: 0o700 }).catch((error) => {
    throw new ConfigError(
      `${folder}: the ledger's folder cannot be made (${codeOf(error)}). Name another in UNDERSTUDY_HOME.`,
    );
  });
  return path;
}

/** The agent is the proxy's only client. If the config has clients it is one of them, and keeps that one's limits. */
function clientsOf(written: unknown, { options, secrets }: Run, mayGoDirect: boolean): Mapping {
  const clients = isMapping(written) ? written : {};
  const names = Object.keys(clients);
  const name = options.client ?? (names.length > 1 ? '' : (names[0] ?? 'run'));
  if (names.length > 0 && !names.includes(name))
    throw new ConfigError(
      `Say with --client which of the config's clients this run is. ${suggest(name, names)}`,
    );

  const terms = names.length > 0 ? clients[name] : { direct: mayGoDirect, passthrough: true };
  const { budget } = options;
  return {
    [name]: {
      ...(isMapping(terms) && terms),
      ...(budget && { budget }),
      key: undefined,
      keys: secrets.client,
    },
  };
}
