// Whether what holds a target back lets a request move on to the next.
import {
  type Candidate,
  isMistake,
  type PolicyContext,
  type SkipReason,
  type Target,
} from '../../src/core/index.js';
import { doubted } from './second-opinion.js';

/** The candidates as far as the first that the request may not move on from. */
export function withinReach(context: PolicyContext, candidates: readonly Candidate[]): readonly Candidate[] {
  const barring = candidates.findIndex((candidate) => !mayPass(context, candidate));
  return barring < 0 ? candidates : candidates.slice(0, barring + 1);
}

export const mayPass = (context: PolicyContext, { target, holds }: Candidate) =>
  holds.some(({ reason }) => mayLeave(context, target, reason));

export function mayLeave(context: PolicyContext, target: Target, reason: SkipReason): boolean {
  if (reason === 'unsupported' || reason === 'limit' || reason === 'disabled') return true;
  // A conversation that has stayed on a fallback may always go back to the primary.
  if (target.priority > 0 && target === context.targets[0]) return true;
  const { fallbackOn } = context.call.route;
  if (fallbackOn) return fallbackOn.includes(reason === 'degraded' ? 'timeout' : reason);
  return !isMistake(reason) || target.priority > 0 || doubted(context) !== undefined;
}
