import {
  type Attempt,
  attemptsOn,
  isMistake,
  type PolicyContext,
  type Target,
  type Unavailable,
} from '../../src/core/index.js';

/** The primary's refusal that no rule knew, if that was its last word. `fallback_on` leaves no room for doubt. */
export function doubted(context: PolicyContext): Attempt | undefined {
  if (context.call.route.fallbackOn) return undefined;
  return context.attempts.find(
    (attempt) => attempt.failure?.isGuess && attempt.target.priority === 0 && isLastWord(context, attempt),
  );
}

/** A doubted refusal is put to another provider, and to no more once one has refused the request too. */
export function noUseAsking(context: PolicyContext, target: Target): Unavailable | undefined {
  const first = context.attempts.length > 0 && doubted(context);
  if (!first) return undefined;
  const isConfirmed = context.attempts.some(
    (attempt) => attempt !== first && isMistake(attempt.result) && isLastWord(context, attempt),
  );
  return isConfirmed || supplierOf(target) === supplierOf(first.target)
    ? { kind: 'out', reason: 'bad_request' }
    : undefined;
}

const isLastWord = (context: PolicyContext, attempt: Attempt) =>
  attemptsOn(context, attempt.target).at(-1) === attempt;

/** Behind an aggregator, the prefix of a model's name tells one vendor from another. */
const supplierOf = ({ provider, model }: Target) =>
  `${provider.name} ${model.slice(0, model.indexOf('/') + 1)}`;
