import { killsKey } from '../../core/index.js';
import type { KeyStatus, Problem, ProviderStatus, RouteStatus, TargetStatus } from './shape.js';
import { counted } from './text.js';

const MAX_PROBLEMS = 30;
const UNTIMED = { next_at: null, action: null };

const SHEDDING: Problem = {
  level: 'bad',
  title: 'The proxy ran out of room in the last minute',
  cause: null,
  response: 'Requests past limits.max_in_flight or limits.max_buffered get a 503 at once.',
  next: 'Ends as running calls finish',
  ...UNTIMED,
};

const KEY_FAULTS: Record<string, string> = { auth: 'is refused', billing: 'is out of credit' };

/** What is broken, what is being done about it, and when it will be over. The worst comes first. */
export function problemsOf(
  routes: RouteStatus[],
  providers: ProviderStatus[],
  isShedding: boolean,
): Problem[] {
  const problems = [
    ...(isShedding ? [SHEDDING] : []),
    ...routes.flatMap((route) =>
      [...route.targets, ...route.passed_through].flatMap((target) => ofTarget(route, target) ?? []),
    ),
    ...providers.flatMap((provider) => provider.keys.flatMap((key) => ofKey(provider, key) ?? [])),
    ...providers.filter(({ queued }) => queued > 0).map(ofQueue),
  ];
  return problems
    .sort((a, b) => Number(b.level === 'bad') - Number(a.level === 'bad'))
    .slice(0, MAX_PROBLEMS);
}

function ofTarget(route: RouteStatus, target: TargetStatus): Problem | undefined {
  const { id, state, cause, until } = target;
  if (state === 'ready') return undefined;
  const fallbacks = route.targets.includes(target) ? route.serving : fallbacksFor(route, target);
  const isCovered = fallbacks.length > 0;
  const cover = isCovered ? `${fallbacks.join(' and ')} ${fallbacks.length > 1 ? 'are' : 'is'} serving.` : '';
  const problem = (fault: string, covered: string, alone: string) => ({
    level: isCovered ? ('warn' as const) : ('bad' as const),
    title: `${id} ${fault} on route ${route.name}`,
    cause,
    response: isCovered ? `${covered} ${cover}` : `No other target is healthy. ${alone}`,
  });

  if (state === 'failing') {
    const told = problem('is failing', 'It is still tried in its turn.', 'Requests keep trying it.');
    return { ...told, next: 'Ends with its next success', ...UNTIMED };
  }
  if (state === 'no_ready_key') {
    // A dead key has a line of its own, which is enough while a fallback serves.
    if (isCovered && killsKey(cause?.reason)) return undefined;
    const alone = killsKey(cause?.reason)
      ? 'A refused key is tried every 5 s, so a repaired one works at once.'
      : 'Requests wait for a key as long as their route allows.';
    return {
      ...problem('has no ready key', 'It is skipped.', alone),
      next: 'A cooldown ends',
      next_at: until,
      action: null,
    };
  }
  return {
    ...problem('is down', 'Its breaker is open.', 'Its breaker is open, but requests still try it.'),
    ...(state === 'probing'
      ? { next: 'A probe is under way', next_at: null }
      : { next: 'Next probe', next_at: until }),
    action: {
      label: 'Reset breaker',
      path: `/status/reset?${new URLSearchParams({ route: route.name, target: id })}`,
    },
  };
}

/** A model that a caller named falls back to the route's other priorities. */
function fallbacksFor({ targets }: RouteStatus, { place }: TargetStatus): string[] {
  const fallback = targets.find((other) => other.place !== place && other.state === 'ready');
  return fallback ? [fallback.id] : [];
}

function ofKey({ name, keys }: ProviderStatus, { fingerprint, rests }: KeyStatus): Problem | undefined {
  const cooldown = rests.find(({ reason }) => killsKey(reason));
  if (!cooldown) return undefined;
  const { reason, message, injected, model, until } = cooldown;
  const others = keys.filter(
    (key) => !key.rests.some((other) => other.model === null || other.model === model),
  );
  return {
    level: 'warn',
    title: `Key ${fingerprint} of ${name} ${KEY_FAULTS[reason] ?? `may not use ${model}`}`,
    cause: { reason, message, injected },
    response:
      others.length > 0
        ? `It is in cooldown, and its calls go to ${counted(others.length, 'other key')}.`
        : `It is in cooldown. With no other key ready, ${name} is skipped wherever another target can serve.`,
    next: 'Tried again',
    next_at: until,
    action: {
      label: 'Clear cooldown',
      path: `/status/wake?${new URLSearchParams({ provider: name, key: fingerprint })}`,
    },
  };
}

function ofQueue({ name, queued }: ProviderStatus): Problem {
  return {
    level: 'warn',
    title: `${name} is at its configured limit`,
    cause: null,
    response: `Its queue holds ${counted(queued, 'request')}.`,
    next: 'Ends as room comes free',
    ...UNTIMED,
  };
}
