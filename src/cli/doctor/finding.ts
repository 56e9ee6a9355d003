import { type EndedRequest, type EndpointName, type Key, placeOf, type Reason } from '../../core/index.js';
import type { ProbeTarget } from '../../features/probe/probe-targets.js';
import { refusesOnlyTheLimit } from '../../features/probe/smallest-request.js';
import { adviceFor, signInAdvice } from './advice.js';
import { oneLine, quote } from './quote.js';

const ONLY_PLAIN = 'It took only the plain form. `understudy rehearse` says why.';
// The engine names the setting that ran out, but here that is --timeout.
const TIMEOUT_SETTING = / \(timeouts\.\w+\)/;

/** A row of the table, and of `--json`. */
export interface Finding {
  target: string;
  routes: string[];
  endpoint?: EndpointName;
  /** The key's fingerprint, and its place among the provider's keys, from 1. */
  key?: string;
  key_number?: number;
  reason: 'ok' | 'not_tried' | 'no_key' | 'unsupported' | Reason;
  fault: boolean;
  ms?: number;
  status?: number;
  /** The provider's words, or the network's. */
  message?: string;
  advice?: string;
}

const about = ({ target, routes }: ProbeTarget) => ({ target: target.id, routes });

export function notTried(probeTarget: ProbeTarget): Finding {
  return { ...about(probeTarget), reason: 'not_tried', fault: false, advice: whyNotTried(probeTarget) };
}

function whyNotTried({ target: { provider }, isProbed }: ProbeTarget): string {
  if (provider.usesCallersKey) return "It takes the caller's own credential, so only a caller can try it.";
  if (!isProbed) return 'Only chat and embedding models are tried.';
  return `It names no model. Try one: understudy doctor ${provider.name}/MODEL`;
}

export function keyless(probeTarget: ProbeTarget, message: string): Finding {
  const advice = signInAdvice(probeTarget.target.provider);
  return { ...about(probeTarget), reason: 'no_key', fault: true, message: oneLine(message), advice };
}

export function findingOf(
  probeTarget: ProbeTarget,
  key: Key,
  { attempts, serving, refusal: error, call, endedAt }: EndedRequest,
): Finding {
  const { target, endpoint } = probeTarget;
  const tried = {
    ...about(probeTarget),
    endpoint,
    key: key.fingerprint,
    key_number: key.secret ? placeOf(target.provider, key).number : undefined,
    ms: endedAt - call.startedAt,
  };
  // The greeting is sent once, so what it needed has not been narrowed down.
  if (!error) return { ...tried, reason: 'ok', fault: false, ...(serving?.plain && { advice: ONLY_PLAIN }) };

  const attempt = attempts.at(-1);
  const failure = attempt?.failure;
  if (!failure) {
    const advice = "It cannot take a request as configured. Check the target's params.";
    return { ...tried, reason: 'unsupported', fault: true, message: oneLine(error.message), advice };
  }
  if (refusesOnlyTheLimit(failure)) {
    return { ...tried, reason: 'ok', fault: false, advice: 'Nothing: it refused only the tiny token limit.' };
  }
  const { reason, status } = failure;
  const message = quote(failure.message.replace(TIMEOUT_SETTING, ''), { ...attempt, target });
  return { ...tried, reason, fault: true, status, message, advice: adviceFor(reason, target) };
}
