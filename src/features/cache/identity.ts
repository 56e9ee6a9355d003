// These names and their order are part of every key of format 1, which other releases share through Redis.
// A new setting that changes answers goes at the end, and only when it is set.
import type { Route, Target } from '../../core/index.js';

function pick<T extends object>(object: T, ...names: (keyof T)[]): Partial<T> {
  return Object.fromEntries(names.map((name) => [name, object[name]])) as Partial<T>;
}

/** All of a route that a cached answer depends on. */
export function identityOf(route: Route): object {
  return {
    name: route.name,
    retry: pick(route.retry, 'attempts', 'baseDelayMs', 'maxWaitMs', 'patienceMs'),
    timeouts: pick(
      route.timeouts,
      'connectMs',
      'firstTokenMs',
      'firstTokenIsStrict',
      'idleMs',
      'responseMs',
      'totalMs',
    ),
    breaker: pick(route.breaker, 'failures', 'cooldownMs'),
    ...pick(route, 'heartbeatMs', 'fallbackOn', 'repairParams', 'continuation', 'resume', 'compression'),
    ...pick(route, 'summaryRoute', 'reasoning', 'repairToolCalls', 'hedgeMs', 'cache'),
    targets: route.targets.map(identityOfTarget),
  };
}

function identityOfTarget(target: Target): object {
  return {
    place: target.priority,
    ...pick(target, 'weight', 'params', 'systemPrompt', 'contextWindow', 'capabilities', 'price', 'chaos'),
    ...pick(target, 'equivalentTo', 'requiresFinishReason', 'forwardHeaders'),
    // Without its keys, which rotate and do not change what it says.
    provider: pick(target.provider, 'name', 'type', 'origin', 'basePath', 'query', 'apiVersion', 'headers'),
    ...pick(target, 'model', 'id'),
    slot: target.breakerKey,
    label: target.label,
    ...(target.defaultParams && { defaultParams: target.defaultParams }),
  };
}
