import {
  type Candidate,
  isMistake,
  type PolicyContext,
  type Reason,
  type Recovery,
  type Selector,
  type Target,
  type Try,
  type Unavailable,
  type Wait,
  type Watcher,
} from '../../src/core/index.js';
import { mayLeave, mayPass } from '../evidence/moving-on.js';
import { noUseAsking } from '../evidence/second-opinion.js';
import { readAhead } from './read-ahead.js';

/** Makes an answer that a filter stopped a failure, for a route that falls back on that. */
export const failOnFilter: Recovery = { plan: () => ({ failsOnFilter: true }) };

/** Goes down the list for a target that is ready, and failing that for the best one to wait for. */
export const fallBack: Selector & Watcher = {
  hold: noUseAsking,

  choose(context, evaluate) {
    const { targets, now, call } = context;
    if (now >= call.deadline) return undefined;
    const start = startingPoint(context);
    const held: Candidate[] = [];
    for (let step = 0; step < targets.length; step++) {
      const target = targets[(start + step) % targets.length] as Target;
      const reading = readAhead(context, target);
      if (reading) return reading;
      const candidate = evaluate(target);
      const { holds } = candidate;
      if (holds.length === 0) return shortPause(context, held[0]) ?? tryOn(context, candidate, held);
      held.push(candidate);
      if (!mayPass(context, candidate)) break;
    }
    return bestOfHeld(context, held);
  },

  // The last ready target may be thinking, and cutting it off would gain nothing.
  extendTimeout(context, { target }, evaluate) {
    if ((target.timeouts ?? context.call.route.timeouts).firstTokenIsStrict) return false;
    if (!mayLeave(context, target, 'timeout')) return true;
    return !context.targets.some((other) => other !== target && evaluate(other).holds.length === 0);
  },
};

function startingPoint(context: PolicyContext): number {
  const last = context.attempts.at(-1);
  if (!last) return 0;
  const { serving, leg, targets } = context;
  // In a race, the attempt that forbids moving on may not be the last.
  const barring = context.attempts.find(
    (attempt) =>
      attempt.leg === leg &&
      isMistake(attempt.result) &&
      !mayLeave(context, attempt.target, attempt.result as Reason),
  );
  if (last.leg === leg || !serving) return targets.indexOf((barring ?? last).target);
  // A new leg stays with the model that was speaking, unless it is the one that broke off.
  const movesOn = serving.failure && mayLeave(context, serving.target, serving.failure.reason);
  return targets.indexOf(serving.target) + (movesOn ? 1 : 0);
}

/** A blip on the current target is sat out, even though another is ready. */
function shortPause(context: PolicyContext, current: Candidate | undefined): Try | Wait | undefined {
  if (!current?.holds.every(({ kind }) => kind === 'pause')) return undefined;
  const until = readyAt(current);
  const latest = Math.min(context.now + context.call.route.retry.maxWaitMs, patienceEnds(context));
  return until <= latest ? { kind: 'wait', until } : undefined;
}

function bestOfHeld(context: PolicyContext, held: Candidate[]): Try | Wait | undefined {
  const { now } = context;
  const latest = Math.max(now, patienceEnds(context));
  const isHopeless = (hold: Unavailable) =>
    hold.kind === 'out' ||
    (hold.kind === 'last-resort' && hold.until > now) ||
    (hold.kind === 'queue' && latest === now);
  const usable = held.filter(
    (candidate) => !candidate.holds.some(isHopeless) && readyAt(candidate) <= latest,
  );
  const preferred = usable.filter((candidate) => !has(candidate, 'last-resort'));
  const choices = (preferred.length > 0 ? preferred : usable).sort((a, b) => readyAt(a) - readyAt(b));

  const queued = choices.filter((candidate) => has(candidate, 'queue') && readyAt(candidate) <= now);
  const soonest = choices.find((candidate) => !queued.includes(candidate));
  if (soonest && readyAt(soonest) <= now) return tryOn(context, soonest, held);
  if (queued.length > 0) {
    const queues = queued.map(({ target }) => target.provider);
    return { kind: 'wait', until: soonest ? readyAt(soonest) : latest, queues };
  }
  return soonest && { kind: 'wait', until: Math.min(readyAt(soonest, usable.length === 1), latest) };
}

function tryOn({ attempts, targets }: PolicyContext, { target, key }: Candidate, held: Candidate[]): Try {
  const last = attempts.at(-1);
  const from = last?.target ?? held[0]?.target;
  const reason = last?.failure?.reason ?? held[0]?.holds[0]?.reason;
  if (!from || !reason || targets.indexOf(target) <= targets.indexOf(from))
    return { kind: 'try', target, key };
  return { kind: 'try', target, key, passed: { target: from, reason } };
}

function patienceEnds({ now, waitedMs, call }: PolicyContext): number {
  return Math.min(now + call.route.retry.patienceMs - waitedMs, call.deadline - 1);
}

function readyAt({ holds }: Candidate, isAlone = false): number {
  const ends = holds.map((hold) => {
    if (hold.kind === 'pause') return isAlone ? hold.untilAlone : hold.until;
    return hold.kind === 'cooldown' ? hold.until : 0;
  });
  return Math.max(0, ...ends);
}

const has = ({ holds }: Candidate, kind: Unavailable['kind']) => holds.some((hold) => hold.kind === kind);
