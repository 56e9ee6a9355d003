// Makes one account of health from several workers'. They share their verdicts, but each sees only its own attempts.
import { mergeBy, type Some, totalOf } from '../../core/groups.js';
import { isAble } from '../status/page/reading.js';
import type { KeyStatus, ProviderStatus, RouteStatus, TargetState, TargetStatus, Waiting } from './shape.js';

/** Where workers see a target differently, the state that comes first here stands. */
export const TARGET_STATES: readonly TargetState[] = [
  'disabled',
  'paused',
  'probing',
  'breaker_open',
  'no_ready_key',
  'failing',
  'degraded',
  'ready',
  'untested',
];
const KEY_STATES: readonly KeyStatus['state'][] = ['cooldown', 'failing', 'ready', 'untested'];

const latest = (times: (string | null)[]) => times.filter(Boolean).sort().at(-1) ?? null;
const idOf = ({ id, place }: TargetStatus) => `${place} ${id}`;

/** The copy with the weightiest state. Only the worker that met a failure has its message, so that copy wins a tie. */
function weightiest<State, T extends { state: State }>(
  copies: Some<T>,
  order: readonly State[],
  messageOf: (copy: T) => unknown,
): T {
  const rank = (copy: T) => 2 * order.indexOf(copy.state) + (messageOf(copy) ? 0 : 1);
  return copies.reduce((best, copy) => (rank(copy) < rank(best) ? copy : best));
}

export function mergeRoutes(routes: readonly RouteStatus[]): RouteStatus[] {
  // Every provider has a route named `direct`.
  return mergeBy(routes, ({ name, targets }) => `${name} ${targets[0]?.provider}`, mergeRoute);
}

function mergeRoute(copies: Some<RouteStatus>): RouteStatus {
  const listed = copies.flatMap(({ targets }) => targets);
  const models = copies.flatMap(({ passed_through }) => passed_through);
  const waiting = copies.flatMap(({ waiting }) => waiting);
  const targets = mergeBy(listed, idOf, mergeTarget);
  return {
    name: copies[0].name,
    serving: targets.filter(({ is_serving }) => is_serving).map(({ id }) => id),
    targets,
    passed_through: mergeBy(models, idOf, mergeTarget),
    is_off_primary: copies.some(({ is_off_primary }) => is_off_primary),
    last_request_at: latest(copies.map(({ last_request_at }) => last_request_at)),
    waiting: mergeBy(waiting, ({ target }) => String(target), mergeWaiting),
  };
}

function mergeTarget(copies: Some<TargetStatus>): TargetStatus {
  const target = weightiest(copies, TARGET_STATES, ({ cause }) => cause?.message);
  const servedAt = latest(copies.map(({ last_served_at }) => last_served_at));
  const unable = copies.flatMap(({ cannot_take }) => cannot_take ?? []);
  // A target that has since answered at another worker is no longer passed over.
  const passes = copies
    .flatMap(({ passed_over }) => passed_over ?? [])
    .filter(({ at }) => at >= (servedAt ?? ''));
  return {
    ...target,
    is_serving: isAble(target) && copies.some(({ is_serving }) => is_serving),
    answers: totalOf(copies, 'answers'),
    last_served_at: servedAt,
    passed_over: passes.sort((a, b) => b.at.localeCompare(a.at))[0] ?? null,
    cannot_take: unable[0] ? { ...unable[0], requests: totalOf(unable, 'requests') } : null,
    callers_kept_away: Math.max(...copies.map(({ callers_kept_away }) => callers_kept_away)),
  };
}

function mergeWaiting(copies: Some<Waiting>): Waiting {
  return {
    ...copies.reduce((longest, copy) => (copy.longest_ms > longest.longest_ms ? copy : longest)),
    requests: totalOf(copies, 'requests'),
    overdue: totalOf(copies, 'overdue'),
    others_are_served: copies.some(({ others_are_served }) => others_are_served),
  };
}

export function mergeProviders(providers: readonly ProviderStatus[]): ProviderStatus[] {
  return mergeBy(providers, ({ name }) => name, mergeProvider);
}

function mergeProvider(copies: Some<ProviderStatus>): ProviderStatus {
  const keys = copies.flatMap(({ keys }) => keys);
  return {
    name: copies[0].name,
    queued: totalOf(copies, 'queued'),
    keys: mergeBy(keys, ({ fingerprint }) => fingerprint, mergeKey),
  };
}

function mergeKey(copies: Some<KeyStatus>): KeyStatus {
  return {
    ...weightiest(copies, KEY_STATES, ({ refusal, rests }) => refusal?.message ?? rests[0]?.message),
    calls: totalOf(copies, 'calls'),
    last_success_at: latest(copies.map(({ last_success_at }) => last_success_at)),
  };
}
