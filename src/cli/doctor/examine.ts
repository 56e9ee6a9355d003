import { resolveSettings } from '../../config/settings.js';
import type { EndedRequest, Key, Route } from '../../core/index.js';
import { serve } from '../../engine/loop.js';
import { MemorySink } from '../../engine/sink.js';
import type { ProbeTarget } from '../../features/probe/probe-targets.js';
import { bareTarget, smallestRequest } from '../../features/probe/smallest-request.js';
import type { LoneEngine } from './lone-engine.js';

/** Sends the smallest request that a model takes, with one key and one try. */
export function examine(
  engine: LoneEngine,
  probeTarget: ProbeTarget,
  key: Key,
  timeoutMs: number,
): Promise<EndedRequest> {
  const deps = engine.afresh();
  const route = routeFor(probeTarget, key, timeoutMs);
  return serve(deps, smallestRequest(probeTarget, route, deps.clock()), new MemorySink());
}

function routeFor({ target }: ProbeTarget, key: Key, timeoutMs: number): Route {
  const provider = { ...target.provider, keys: [key], keySource: undefined, limits: undefined };
  const timeouts = { connect: timeoutMs, response: timeoutMs };
  return {
    ...resolveSettings({ retry: false, breaker: false, repair_params: false, timeouts }, {}),
    name: 'doctor',
    targets: [{ ...bareTarget(target), provider, priority: 0 }],
  };
}
