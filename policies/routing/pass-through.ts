import {
  type ErrorResponse,
  endpointOf,
  type Failure,
  isTransient,
  type PolicyContext,
  type Recovery,
  type Selector,
} from '../../src/core/index.js';

/** Keeps a call that belongs to one account on its key, and repeats it only if that is safe. */
export const passThrough: Selector & Recovery = {
  pickKey({ call }, { provider: { keys } }) {
    const { fingerprint } = endpointOf(call, 'account').request;
    // A key that is gone may have been renewed, for the same account.
    return keys.find((key) => key.fingerprint === fingerprint) ?? keys[0];
  },

  onFailure(context, { target }, failure) {
    if (context.sentToClient || mayRepeat(context, failure)) return undefined;
    const { reason, message, status = 0, body, retryAfterMs } = failure;
    // A 401 would blame the caller's key.
    const error: ErrorResponse =
      status >= 400 && status !== 401
        ? { status, code: reason, message, body, retryAfterMs }
        : {
            status: reason === 'timeout' ? 504 : 502,
            code: reason,
            message: `${target.provider.name} failed (${reason}): ${message}`,
          };
    return { kind: 'give-up', error };
  },
};

function mayRepeat({ attempts, call, refreshed }: PolicyContext, failure: Failure): boolean {
  const { method, upload } = endpointOf(call, 'account').request;
  if (upload) return false;
  if (failure.staleSocket) return true;
  if (failure.reason === 'auth')
    return attempts[0]?.target.provider.keySource !== undefined && refreshed.length === 0;
  const isSafe = method === 'GET' || method === 'HEAD';
  return isSafe && isTransient(failure.reason) && attempts.length < call.route.retry.attempts;
}
