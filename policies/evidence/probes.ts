import {
  type Breaker,
  type Degradation,
  type PolicyContext,
  reaches,
  type Target,
} from '../../src/core/index.js';

/** The target's breaker, if it is open for this request. */
export function openBreaker({ state, call }: PolicyContext, target: Target): Breaker | undefined {
  const breaker = state.fact('breaker', target.breakerKey);
  return breaker?.open && reaches(breaker, call) ? breaker : undefined;
}

/** Whether this request may be the one that tests a target. A probe that hangs holds up the next for one cooldown. */
export function mayProbe(
  { state, now, call }: PolicyContext,
  target: Target,
  fact: Breaker | Degradation,
): boolean {
  const { probing, probedAt } = state.health(target);
  return (!probing || now - probedAt >= call.route.breaker.cooldownMs) && state.mayProbe(fact);
}
