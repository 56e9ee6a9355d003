import { randomUUID } from 'node:crypto';
import { pino } from 'pino';
import { resolveSettings } from '../../config/settings.js';
import type { Config, Key, Report, Route } from '../../core/index.js';
import { MemorySink } from '../../engine/sink.js';
import type { ProbeTarget } from '../../features/probe/probe-targets.js';
import { bareTarget, smallestRequest } from '../../features/probe/smallest-request.js';
import { ProxyHost } from '../../proxy.js';
import type { Environment } from '../../transport/transport.js';

/**
 * Starts a proxy that only runs the doctor's requests. It listens nowhere, and shares nothing with one that
 * is serving.
 */
export function startEngine(config: Config, env: Environment): Promise<ProxyHost> {
  const nothingToServe = { providers: new Map(), routes: new Map(), directRoutes: new Map(), clients: [] };
  const nothingKept = { redis: undefined, ledger: undefined, recorder: undefined };
  return ProxyHost.start(
    { ...config, ...nothingToServe, ...nothingKept },
    { env, log: pino({ enabled: false }) },
  );
}

/**
 * Sends the smallest request that a model takes, with one key and one try. A request that is `given` is sent as to a
 * fallback, so that a refusal of it is mended.
 */
export function examine(
  engine: ProxyHost,
  probeTarget: ProbeTarget,
  key: Key,
  timeoutMs: number,
  given?: object,
): Promise<Report> {
  const route = routeFor(probeTarget, key, timeoutMs, given !== undefined);
  return engine.serve(smallestRequest(probeTarget, route, engine.clock(), given), new MemorySink());
}

function routeFor({ target }: ProbeTarget, key: Key, timeoutMs: number, isFallback: boolean): Route {
  // The key and the breaker get a fresh name, so that a verdict from an earlier check cannot make this one skip them.
  const name = randomUUID();
  const keys = [{ ...key, fingerprint: name }];
  const provider = { ...target.provider, keys, keySource: undefined, limits: undefined };
  const timeouts = { connect: timeoutMs, response: timeoutMs };
  return {
    ...resolveSettings({ retry: false, breaker: false, repair_params: isFallback, timeouts }, {}),
    name: 'doctor',
    targets: [{ ...bareTarget(target), provider, priority: isFallback ? 1 : 0, breakerKey: name }],
  };
}
