import {
  type Attempt,
  isMisfit,
  isMistake,
  type Learner,
  type PolicyContext,
  type Route,
  type Selector,
  type SkipReason,
  type Target,
} from '../../src/core/index.js';

/** A conversation keeps its key and its member of a group for this long, since some vendors cache for an hour. */
const REMEMBERED_MS = 3_600_000;

/**
 * Keeps a conversation where its prompt is cached: on the same member of a group and, once it has been moved, on its
 * fallback for as long as it stays active. `rotateKey` keeps it on the same key.
 */
export const keepConversation: Selector & Learner = {
  order({ targets, whereabouts, now }) {
    const last = whereabouts && targets.find(({ id }) => id === whereabouts.target);
    if (!last) return undefined;
    const others = targets.filter((target) => target !== last);
    const ahead =
      now < whereabouts.staysUntil ? [] : others.filter(({ priority }) => priority < last.priority);
    return [...ahead, last, ...others.slice(ahead.length)];
  },

  committed(context, attempt) {
    const { call, now, whereabouts } = context;
    const { target, key } = attempt;
    const staysUntil = isMoved(context, attempt) ? now + call.route.stayMs : 0;
    const until = Math.max(staysUntil, hasChoiceOf(target, call.route) ? now + REMEMBERED_MS : 0);
    // Where there is nothing to remember, what was known of an earlier turn must still be overwritten.
    if (call.parent || (until <= now && !whereabouts)) return undefined;
    return { kind: 'turn-served', call, target: target.id, key: key.fingerprint, staysUntil, until };
  },
};

/** Whether there is more than one place for a conversation's turns to go. */
export const mayScatter = ({ targets }: Route): boolean =>
  targets.length > 1 || targets.some(({ provider }) => provider.keys.length > 1 || provider.keySource);

/** The target has several keys, or is one of a group. */
function hasChoiceOf(target: Target, { targets }: Route): boolean {
  return (
    target.provider.keys.length > 1 ||
    targets.some((other) => other !== target && other.priority === target.priority)
  );
}

/** The attempt is at a fallback because of trouble at an earlier target, now or on an earlier turn. */
function isMoved({ call, whereabouts, fallbacks }: PolicyContext, { target }: Attempt): boolean {
  if (target.priority === 0) return false;
  const hasStayed = whereabouts?.target === target.id && call.startedAt < whereabouts.staysUntil;
  return hasStayed || fallbacks.some(({ reason }) => !isRequestsOwn(reason));
}

/** Such a reason says nothing about the next turn, whose prompt may well be cached at the primary. */
const isRequestsOwn = (reason: SkipReason) =>
  reason === 'unsupported' || isMisfit(reason) || isMistake(reason);
