import type { Body, Failure, RawError, Reason } from '../../src/core/index.js';
import { readEvidence } from './evidence.js';
import { networkReason } from './network.js';
import { refusedParameter } from './parameter.js';
import { reasonFor } from './rules/index.js';
import { sizeUp } from './sizes.js';
import { namedWait } from './wait.js';

/** Elsewhere a time in the message is advice for a person, as in "if you just verified, wait 15 minutes". */
const PASSES_WITH_TIME = new Set<Reason>([
  'rate_limit',
  'upstream_rate_limit',
  'overloaded',
  'server_error',
  'timeout',
]);

/** `request` is what was sent, so that its words can be told from the provider's. */
export function classify(fault: RawError, request: Body, now: number): Failure {
  if (fault.kind === 'detected') return { reason: fault.reason, message: fault.message };
  if (fault.kind === 'network') return { reason: networkReason(fault.code), message: fault.message };

  const { status, headers, body } = fault;
  if (status >= 300 && status < 400) {
    const message = `The provider answered with a redirect (${status}), which is not followed. Check its base_url.`;
    return { reason: 'server_error', message, status, body };
  }

  const evidence = readEvidence(fault, request);
  const reason = reasonFor(evidence);
  const failure: Failure = { reason, message: evidence.message, status, body };
  if (reason === 'context_overflow' || reason === 'output_cap') {
    return { ...failure, ...sizeUp(evidence, reason, request) };
  }
  if (reason === 'unsupported_parameter')
    return { ...failure, ...refusedParameter(evidence, request.names()) };
  const retryAfterMs = PASSES_WITH_TIME.has(reason) && namedWait(evidence, reason, headers, now);
  return retryAfterMs ? { ...failure, retryAfterMs } : failure;
}
