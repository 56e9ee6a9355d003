import {
  type Body,
  blamesKey,
  type ErrorRule,
  type Failure,
  isMisfit,
  isMistake,
  type RawError,
  type Reason,
} from '../../src/core/index.js';
import { type Evidence, readEvidence } from './evidence.js';
import { isUnreachable, networkReason } from './network.js';
import { refusedParameter } from './parameter.js';
import { verdictOn } from './rules/index.js';
import { operatorsVerdict } from './rules/operator.js';
import { sizeUp } from './sizes.js';
import { spentPlan } from './spent-plan.js';
import { namedWait } from './wait.js';

/**
 * The reasons for which a time in the message is a wait to honour. With any other, it is advice for a
 * person, as in "if you just verified, wait 15 minutes".
 */
const PASSES_WITH_TIME = new Set<Reason>([
  'rate_limit',
  'upstream_rate_limit',
  'overloaded',
  'server_error',
  'timeout',
]);

/**
 * Gives a failed attempt its reason. `request` is what was sent, so that its words can be told from the
 * provider's. `rules` are the provider's `errors`.
 */
export function classify(
  error: RawError,
  request: Body,
  now: number,
  rules: readonly ErrorRule[] = [],
): Failure {
  const own = { quotesRequest: false };
  if (error.kind === 'network') {
    const { code, message } = error;
    return {
      reason: networkReason(code),
      message,
      ...own,
      ...(isUnreachable(code) && { isUnreachable: true }),
    };
  }
  if (error.kind === 'detected') {
    const { kind: _, ...found } = error;
    return { ...found, ...own };
  }

  const { status, headers, body } = error;
  if (status >= 300 && status < 400) {
    const message = `The provider answered with a redirect (${status}), which is not followed. Check its base_url.`;
    return { reason: 'server_error', message, status, body, ...own };
  }

  const [evidence, verdict] = weigh(error, request, rules);
  const { reason } = verdict;
  const failure: Failure = { ...verdict, message: evidence.message, status, body };
  if (reason === 'context_overflow' || reason === 'output_cap') {
    return { ...failure, ...sizeUp(evidence, reason, request) };
  }
  if (reason === 'unsupported_parameter')
    return { ...failure, ...refusedParameter(evidence, request.names()) };
  // These messages are about the request or the answer, so the log never shows them, and there is no need to
  // search them for quotations.
  if (isMistake(reason) || isMisfit(reason) || verdict.isModelsOwn) return failure;

  failure.quotesRequest = evidence.quotesRequest();
  const retryAfterMs = PASSES_WITH_TIME.has(reason) && namedWait(evidence, reason, headers, now);
  return { ...failure, ...(retryAfterMs && { retryAfterMs }), ...spentPlan(evidence, reason, headers, now) };
}

function weigh(reply: Extract<RawError, { kind: 'reply' }>, request: Body, rules: readonly ErrorRule[]) {
  const judge = (evidence: Evidence) =>
    operatorsVerdict(evidence, reply.status, rules) ?? verdictOn(evidence);
  const evidence = readEvidence(reply, request);
  const verdict = judge(evidence);
  if (!request.isReleased || !blamesKey(verdict.reason)) return [evidence, verdict] as const;
  // The request's body has been released, so any of the message may be an echo of it. Only a code can now
  // blame the key.
  const wordless = readEvidence(reply);
  return [wordless, judge(wordless)] as const;
}
