import type { Body, Failure, Fault } from '../../src/core/index.js';

/** `request` is what was sent, so that its words can be told from the provider's. */
export function classify(fault: Fault, _request: Body, _now: number): Failure {
  if (fault.kind === 'finding') return { reason: fault.reason, message: fault.message };
  if (fault.kind === 'network') return { reason: 'connection', message: fault.message };
  const { status, body } = fault;
  const reason =
    status === 429 ? 'rate_limit' : status >= 400 && status < 500 ? 'bad_request' : 'server_error';
  return { reason, message: body, status, body };
}
