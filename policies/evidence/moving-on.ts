// Whether what holds a target back lets a request move on to the next.
import {
  type Candidate,
  isMistake,
  type PolicyContext,
  type Reason,
  type SkipReason,
  type Target,
} from '../../src/core/index.js';
import { doubted } from './second-opinion.js';

/** In `fallback_on`, a broad reason also stands for these narrower ones. */
const BROADER: Partial<Record<SkipReason, Reason>> = {
  degraded: 'timeout',
  no_answer: 'empty_reply',
  repetition: 'server_error',
  leaked_tool_call: 'server_error',
  malformed_tool_call: 'server_error',
  reply_too_large: 'server_error',
};

const covers = (listed: Reason, reason: SkipReason) => listed === reason || listed === BROADER[reason];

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
  // A join that fails is part of a rescue that the route asked for, so it needs no place in the list.
  if (fallbackOn) return reason === 'unproven_join' || fallbackOn.some((listed) => covers(listed, reason));
  return !isMistake(reason) || target.priority > 0 || doubted(context) !== undefined;
}
