import {
  type Candidate,
  type ErrorResponse,
  estimatePrompt,
  type Failure,
  knownWindow,
  listedWindowBelow,
  type Overflow,
  type PolicyContext,
  type Target,
} from '../../src/core/index.js';
import { withinReach } from '../evidence/moving-on.js';
import { failureOn } from './summary.js';

/** A window that nobody has named is taken to be this share of the prompt that overran it. */
const ASSUMED_WINDOW = 0.9;

/** A target that has nothing against a request but its length. `refusal` is absent if it was not asked. */
export interface TooSmall {
  readonly target: Target;
  readonly overflow: Overflow;
  readonly refusal?: Failure;
}

/** The largest of the targets that would serve this request now, if only its history were shorter. */
export function largestTooSmall(
  context: PolicyContext,
  candidates: readonly Candidate[],
): TooSmall | undefined {
  // A later leg's request is the proxy's own, so the caller has nothing to shorten.
  if (context.leg > 0) return undefined;
  const tooSmall = withinReach(context, candidates).flatMap(({ target, holds }): TooSmall | [] => {
    const refusal = failureOn(context, target);
    if (refusal?.reason === 'context_overflow')
      return { target, refusal, overflow: overflowIn(context, target, refusal) };
    const [hold, ...others] = holds.filter(({ kind }) => kind !== 'demoted' && kind !== 'queue');
    return hold?.kind === 'out' && hold.overflow && others.length === 0
      ? { target, overflow: hold.overflow }
      : [];
  });
  return tooSmall.sort((a, b) => b.overflow.window - a.overflow.window)[0];
}

/** The numbers of a refusal, with estimates for those that it does not name. */
export function overflowIn(context: PolicyContext, target: Target, refusal: Failure): Overflow {
  const tokens = refusal.promptTokens ?? estimatePrompt(context.call.endpoint, context.body);
  const known = refusal.window ?? knownWindow(context, target) ?? listedWindowBelow(target, tokens);
  const window = known || Math.max(1, Math.floor(tokens * ASSUMED_WINDOW));
  return { tokens: Math.max(tokens, window + 1), window };
}

/** Agents watch for this code to shorten their history, and for the numbers to tell by how much. */
export function tooLong(overflow: Overflow, message: string): ErrorResponse {
  return { status: 400, code: 'context_length_exceeded', message, overflow, final: true };
}
