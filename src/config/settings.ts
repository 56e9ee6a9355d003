import type {
  CacheSettings,
  RouteSettings,
  SlowThresholds,
  TargetSettings,
  Timeouts,
} from '../core/index.js';
import type { SettingsSpec, TargetSettingsSpec } from './schema/index.js';

const retryOf = ({ retry }: SettingsSpec) => (retry === false ? { attempts: 1 } : retry);
const breakerOf = ({ breaker }: SettingsSpec) =>
  breaker === false ? { failures: Number.MAX_SAFE_INTEGER } : breaker;

function timeoutsOf(own: SettingsSpec, defaults: SettingsSpec, target?: TargetSettingsSpec): Timeouts {
  const timeouts = { ...defaults.timeouts, ...own.timeouts, ...target?.timeouts };
  return {
    connectMs: timeouts.connect ?? 5000,
    firstTokenMs: timeouts.first_token ?? 120_000,
    firstTokenIsStrict: timeouts.first_token !== undefined,
    idleMs: timeouts.idle ?? 120_000,
    responseMs: timeouts.response ?? 600_000,
    totalMs: timeouts.total ?? 900_000 + ((own.wait_out ?? defaults.wait_out) || 0),
  };
}

/**
 * Merges the `slow` settings. `layers` are in order of precedence: the target's, the route's, the defaults'.
 */
function slowOf(...layers: SettingsSpec['slow'][]): SlowThresholds | undefined {
  if (layers.find((layer) => layer !== undefined) === false) return undefined;
  const stated = layers.filter((layer) => typeof layer === 'object');
  return {
    firstTokenMs: stated.find((layer) => layer.first_token)?.first_token,
    tokensPerSecond: stated.find((layer) => layer.tokens_per_second)?.tokens_per_second,
  };
}

function cacheOf(own: SettingsSpec, defaults: SettingsSpec): CacheSettings | undefined {
  const cache = own.cache ?? defaults.cache;
  if (!cache) return undefined;
  // `stale_if_error` and `semantic` may be written inside `cache` or beside it. A route's own wins over the
  // defaults.
  const layers = own.cache ? [own, cache, defaults] : [own, defaults, cache];
  const setting = <Name extends 'stale_if_error' | 'semantic'>(name: Name) =>
    layers.find((layer) => layer[name] !== undefined)?.[name];
  return {
    ttlMs: cache.ttl ?? 300_000,
    staleIfErrorMs: setting('stale_if_error') || 0,
    semantic: setting('semantic') || undefined,
  };
}

/**
 * Resolves a route's settings. Its own win over the config's `defaults`, which win over the built-in values.
 */
export function resolveSettings(own: SettingsSpec, defaults: SettingsSpec): RouteSettings {
  const merged = { ...defaults, ...own };
  const retry = { ...retryOf(defaults), ...retryOf(own) };
  const breaker = { ...breakerOf(defaults), ...breakerOf(own) };
  return {
    retry: {
      attempts: retry.attempts ?? 3,
      baseDelayMs: retry.base_delay ?? 250,
      maxWaitMs: retry.max_wait ?? 2000,
      patienceMs: retry.patience ?? 30_000,
    },
    timeouts: timeoutsOf(own, defaults),
    breaker: { failures: breaker.failures ?? 5, cooldownMs: breaker.cooldown ?? 30_000 },
    heartbeatMs: (merged.heartbeat ?? 15_000) || 0,
    fallbackOn: merged.fallback_on || undefined,
    checkAnswers: merged.check_answers ?? true,
    repairParams: merged.repair_params ?? true,
    continuation: merged.continuation || 0,
    resume: merged.resume ?? false,
    storeMs: merged.store || undefined,
    compression: merged.compression || undefined,
    summaryRoute: merged.summary_route || undefined,
    reasoning: merged.reasoning || undefined,
    repairToolCalls: merged.repair_tool_calls ?? false,
    hedgeMs: (merged.hedge !== 'auto' && merged.hedge) || undefined,
    hedgesWhenSlow: merged.hedge === 'auto',
    waitOutMs: merged.wait_out || undefined,
    probeIdleMs: merged.probe_idle || undefined,
    stayMs: (merged.stay_for ?? 300_000) || 0,
    cache: cacheOf(own, defaults),
  };
}

/** Resolves a target's settings. Its own win over its route's. */
export function resolveTargetSettings(
  target: TargetSettingsSpec,
  own: SettingsSpec,
  defaults: SettingsSpec,
): TargetSettings {
  return {
    chaos: target.chaos,
    timeouts: target.timeouts && timeoutsOf(own, defaults, target),
    slow: slowOf(target.slow, own.slow, defaults.slow),
  };
}
