// A target such as `openai/gpt-*` has no health of its own. Each model that callers name through it has.
import { targetOf } from '../../config/target.js';
import { allRoutes, type Config, type Route, type Target } from '../../core/index.js';
import type { TargetState, TargetStatus } from './shape.js';

export interface RouteTarget {
  readonly route: Route;
  readonly target: Target;
}

const WORST_FIRST: readonly TargetState[] = [
  'breaker_open',
  'probing',
  'no_ready_key',
  'failing',
  'degraded',
  'ready',
  'untested',
];

function fits({ id: pattern, model }: Target, id: string): boolean {
  const parts = pattern.split('*');
  return model === '*' && id.startsWith(parts[0] as string) && id.endsWith(parts.at(-1) as string);
}

/** The config's target that a `provider/model` went through on this route. */
export function ownerOf({ name, targets }: Route, id: string): Target | undefined {
  return (
    targets.find((target) => target.id === id) ??
    targets.find((target) => fits(target, id)) ??
    // The route `*` passes the name of an embedding model, or the like, through its chat targets.
    targets.find(({ provider }) => name === '*' && id.startsWith(`${provider.name}/`))
  );
}

/** The `provider/model` in a breaker's key, if the key is one of this route's. */
export const idOnRoute = ({ name }: Route, breakerKey: string): string | undefined =>
  breakerKey.startsWith(`${name} `) ? breakerKey.slice(name.length + 1) : undefined;

/** The config's target that a breaker or a degradation belongs to. */
export function findTarget(config: Config, breakerKey: string): RouteTarget | undefined {
  for (const route of allRoutes(config)) {
    const id = idOnRoute(route, breakerKey);
    const target = id === undefined ? undefined : ownerOf(route, id);
    if (target) return { route, target };
  }
  return undefined;
}

/** The target that a request gets when it names this model through `owner`. */
export function passedThrough({ name }: Route, owner: Target, id: string): Target {
  const { provider } = owner;
  return { ...targetOf(name, provider, id.slice(provider.name.length + 1), owner), label: 'other' };
}

/** A pattern's status: that of its worst model, with the counts of all of them. */
export function summedUp(pattern: TargetStatus, models: readonly TargetStatus[]): TargetStatus {
  const [worst] = models
    .filter(({ state }) => WORST_FIRST.includes(state))
    .sort((a, b) => WORST_FIRST.indexOf(a.state) - WORST_FIRST.indexOf(b.state));
  if (!worst) return pattern;
  const sum = (count: 'answers' | 'callers_kept_away') => models.reduce((all, one) => all + one[count], 0);
  const first = <Field extends 'degradation' | 'passed_over' | 'cannot_take'>(field: Field) =>
    models.find((model) => model[field])?.[field] ?? null;
  const { keys_ready, keys_resting } = models.reduce((a, b) => (b.keys_ready < a.keys_ready ? b : a));
  const servedAt = models.flatMap(({ last_served_at }) => last_served_at ?? []).sort();
  const breakers = models.map(({ breaker }) => breaker);
  return {
    ...worst,
    id: pattern.id,
    via: null,
    breaker: (['open', 'due'] as const).find((each) => breakers.includes(each)) ?? 'closed',
    degradation: first('degradation'),
    is_serving: models.some(({ is_serving }) => is_serving),
    answers: sum('answers'),
    last_served_at: servedAt.at(-1) ?? null,
    passed_over: first('passed_over'),
    cannot_take: first('cannot_take'),
    callers_kept_away: sum('callers_kept_away'),
    keys_ready,
    keys_resting,
  };
}
