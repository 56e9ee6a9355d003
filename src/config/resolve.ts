import { resolve } from 'node:path';
import { type Config, digest, type Limits } from '../core/index.js';
import { resolveClients } from './clients.js';
import { resolvePassthrough } from './passthrough.js';
import { errorOf, type Locate, type Path, type Problem, placeOf, startsWith } from './problems.js';
import type { Scope } from './providers.js';
import { resolveRedis } from './redis.js';
import { resolveRouting } from './routes.js';
import type { ConfigSpec } from './schema/index.js';
import { validate } from './validate.js';
import { MB } from './values.js';
import { type Env, substitute } from './variables.js';

export interface ResolveOptions {
  /** Defaults to the environment of the process. */
  env?: Env;
  /** What relative paths start from. Defaults to the working folder. */
  baseDir?: string;
  locate?: Locate;
}

const NOTHING_TO_SERVE = `nothing to serve. Do one of these:
  - set a provider's key, such as OPENAI_API_KEY, in the environment or in .env, and run with no config file
  - list \`providers\` and \`routes\` in a config: \`understudy init\` writes one to start from
  - run \`understudy demo\`, which needs no key`;

function limitsOf(limits: NonNullable<ConfigSpec['limits']>): Limits {
  const maxBody = limits.max_body ?? 32 * MB;
  return {
    maxBody,
    maxInFlight: limits.max_in_flight ?? 10_000,
    maxBuffered: limits.max_buffered ?? Math.max(256 * MB, 2 * maxBody),
    maxReply: limits.max_reply ?? 64 * MB,
    maxErrorBody: limits.max_error_body ?? MB,
    maxEvent: limits.max_event ?? 16 * MB,
    maxHeld: limits.max_held ?? 16 * MB,
    maxQueue: limits.max_queue ?? 1000,
    maxCache: limits.max_cache ?? 64 * MB,
    bodyTimeoutMs: limits.body_timeout ?? 60_000,
    readTimeoutMs: limits.read_timeout ?? 60_000,
  };
}

function storesOf(spec: ConfigSpec, scope: Scope): Pick<Config, 'ledger' | 'redis' | 'recorder'> {
  const { baseDir } = scope;
  const ledger = typeof spec.ledger === 'string' ? { path: spec.ledger } : spec.ledger;
  const recorder = typeof spec.recorder === 'string' ? { path: spec.recorder } : spec.recorder;
  return {
    ledger: ledger && { path: resolve(baseDir, ledger.path), keepDays: ledger.keep_days ?? 90 },
    redis: spec.redis === undefined ? undefined : resolveRedis(spec.redis, scope),
    recorder: recorder && {
      path: resolve(baseDir, recorder.path),
      record: recorder.record ?? 'all',
      maxSize: recorder.max_size ?? 64 * MB,
      maxFiles: recorder.max_files ?? 5,
    },
  };
}

function configOf(spec: ConfigSpec, scope: Scope): Config {
  const routing = resolveRouting(spec, scope);
  if (routing.routes.size === 0 && Object.keys(spec.providers ?? {}).length === 0)
    scope.report([], NOTHING_TO_SERVE);
  return {
    ...routing,
    hash: digest(JSON.stringify(spec)).slice(0, 8),
    passthrough: resolvePassthrough(spec, routing, scope.report),
    notify: spec.notify ?? [],
    clients: resolveClients(spec, scope.report),
    requiresKey: spec.clients !== undefined,
    adminKey: spec.admin_key,
    cors: spec.cors ?? [],
    drainMs: spec.drain ?? Infinity,
    limits: limitsOf(spec.limits ?? {}),
    ...storesOf(spec, scope),
  };
}

/**
 * Leaves out a later stage's problems with settings that an earlier stage has already reported, since they
 * only follow from those.
 */
function withoutKnockOns(later: readonly Problem[], earlier: readonly Problem[]): Problem[] {
  const faults = earlier.map(placeOf);
  const isKnockOn = (place: Path) =>
    faults.some((fault) => startsWith(fault, place) || startsWith(place, fault));
  return later.filter((problem) => !isKnockOn(placeOf(problem)));
}

function resolveWith<Result>(
  build: (spec: ConfigSpec, scope: Scope) => Result,
  input: unknown,
  { env = process.env, baseDir = '.', locate }: ResolveOptions,
): Result {
  const unset: Problem[] = [];
  const tree = substitute(input, env, (path, message) => unset.push({ path, message }));
  const { spec, problems: misshapen } = validate(tree);
  const unresolved: Problem[] = [];
  const result =
    spec &&
    build(spec, {
      env,
      baseDir: resolve(baseDir),
      report: (path, message) => unresolved.push({ path, message }),
    });

  const problems = [
    ...unset,
    ...withoutKnockOns(misshapen, unset),
    ...withoutKnockOns(unresolved, [...unset, ...misshapen]),
  ];
  if (!result || problems.length > 0) throw errorOf(problems, locate);
  return result;
}

/** Checks a config as it is written, and fills in its variables and defaults. Throws a `ConfigError` that lists every problem. */
export function resolveConfig(input: unknown, options: ResolveOptions = {}): Config {
  return resolveWith(configOf, input, options);
}

/** Like `resolveConfig`, for the `ledger` setting alone. */
export function resolveLedger(ledger: unknown, options: ResolveOptions): Config['ledger'] {
  return resolveWith(storesOf, { ledger }, options).ledger;
}
