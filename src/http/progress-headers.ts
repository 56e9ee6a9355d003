import { type Attempt, headerOf, type Progress, type Target } from '../core/index.js';
import { redact } from '../engine/redact.js';
import { type HeaderList, headerSafe } from './reply.js';

const MAX_VALUE_LENGTH = 256;
/** A request that waits out an outage can fail thousands of times, and clients refuse long headers. */
const MAX_FAILURES = 50;

function callsMade({ attempts, children }: Progress): number {
  return children.reduce((sum, child) => sum + callsMade(child), attempts.length);
}

/** Adds the `x-understudy-*` headers, which tell what has been done for a call. */
export function describe(progress: Progress, headers: HeaderList): void {
  const { attempts, serving, cachedFrom, rescues } = progress;
  const last = serving ?? attempts.findLast(({ endedAt }) => endedAt !== undefined);
  headers.push('x-understudy-attempts', String(callsMade(progress)));
  if (cachedFrom) describeTarget(cachedFrom, headers);
  if (!last) return;
  const isSettled = serving !== undefined || last === attempts.at(-1);
  if (isSettled && !cachedFrom) describeAttempt(last, headers);
  // An account that failed may have sent a header that stops the client, and another target may yet answer.
  if (serving?.key.caller && !serving.failure && !cachedFrom)
    headers.push(...serving.key.caller.accountHeaders(serving.headers ?? {}).flat());
  if (attempts.length > 1 || last.failure) {
    const reasons = attempts.flatMap(({ failure }) => failure?.reason ?? []);
    if (reasons.length > 0) headers.push('x-understudy-failures', reasons.slice(-MAX_FAILURES).join(','));
  }
  if (rescues.length > 0) headers.push('x-understudy-rescues', [...new Set(rescues)].join(','));
}

function describeTarget(target: Target, headers: HeaderList): void {
  headers.push('x-understudy-provider', headerSafe(target.provider.name));
  headers.push('x-understudy-model', headerSafe(target.model));
}

function describeAttempt(attempt: Attempt, headers: HeaderList): void {
  const { target, compression, leftOut, headers: upstream = {} } = attempt;
  describeTarget(target, headers);
  const id =
    headerOf(upstream, 'x-request-id') ??
    headerOf(upstream, 'request-id') ??
    headerOf(upstream, 'apim-request-id');
  if (id)
    headers.push('x-understudy-upstream-id', headerSafe(redact(id, attempt).slice(0, MAX_VALUE_LENGTH)));
  if (leftOut.length > 0) {
    headers.push(
      'x-understudy-left-out',
      headerSafe([...new Set(leftOut)].join(',').slice(0, MAX_VALUE_LENGTH)),
    );
  }
  if (compression) {
    headers.push(
      'x-understudy-compression',
      `before=${Math.round(compression.before)}, after=${Math.round(compression.after)}`,
    );
  }
}
