import {
  type Attempt,
  type Candidate,
  type Failure,
  isMisfit,
  isMistake,
  type PolicyContext,
  type Target,
} from '../../src/core/index.js';

const MAX_TARGETS = 12;
const MAX_CHARS_EACH = 400;

/** What happened at each target, for the caller. */
export function summary(context: PolicyContext, candidates: readonly Candidate[]): string {
  const calls = context.attempts.length;
  const lines = candidates.slice(0, MAX_TARGETS).map((candidate) => sentence(outcomeAt(context, candidate)));
  if (candidates.length > MAX_TARGETS)
    lines.push(`${candidates.length - MAX_TARGETS} more targets are not listed.`);
  if (calls > 1) lines.unshift(`No target could answer in ${calls} attempts.`);
  if (calls === 0)
    lines.unshift(candidates.every(lackOf) ? 'No target can serve this request.' : 'No target is ready.');
  return lines.join(' ');
}

function outcomeAt(context: PolicyContext, candidate: Candidate): string {
  const { target, holds } = candidate;
  const failure = failureOn(context, target);
  if (failure) return `${target.id} failed (${failure.reason}): ${failure.message}`;
  const lacks = lackOf(candidate);
  if (lacks) return `${target.id} cannot take ${lacks}`;
  const reason = holds[0]?.reason;
  if (reason === 'limit') return `${target.id} is at its configured limit`;
  if (reason === 'disabled') return `${target.id} is out for maintenance`;
  if (reason)
    return `${target.id} is unavailable (${reason}${target.chaos?.rate ? ', and a drill is on' : ''})`;
  const why = context.now >= context.call.deadline ? 'time ran out' : 'fallback_on does not allow it';
  return `${target.id} was not asked, since ${why}`;
}

function sentence(text: string): string {
  if (text.length > MAX_CHARS_EACH)
    return `${text.slice(0, MAX_CHARS_EACH).replace(/[\ud800-\udbff]$/, '')}…`;
  return /[.!?。]$/.test(text) ? text : `${text}.`;
}

/** The target turned this request down, and has nothing wrong with it. */
export function isRefusal(failure: Failure | undefined): boolean {
  const { reason, isModelsOwn, status } = failure ?? {};
  return isMistake(reason) || isMisfit(reason) || (isModelsOwn === true && status === 400);
}

/** The failure that speaks for a target: its last, unless that only refuses a workaround or a plain form of ours. */
export function failureOn({ attempts }: PolicyContext, target: Target): Failure | undefined {
  const failed = attempts.filter((attempt) => attempt.target === target && attempt.failure);
  let last = failed.pop();
  for (const before of failed.reverse()) {
    if (!last || !refusesOurChange(last, before)) break;
    last = before;
  }
  return last?.failure;
}

function refusesOurChange({ free, plain, workarounds, result }: Attempt, before: Attempt): boolean {
  if (!free) return false;
  // A model need not be served through its provider's most basic API.
  if (result === 'model_not_found') return plain?.applied.includes('api') ?? false;
  const isChanged = plain !== before.plain || workarounds.some((name) => !before.workarounds.includes(name));
  return isChanged && (result === 'bad_request' || result === 'unsupported_parameter');
}

export function lackOf({ holds }: Candidate): string | undefined {
  return holds.flatMap((hold) => (hold.kind === 'out' && hold.lacks) || [])[0];
}
