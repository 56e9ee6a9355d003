import { stripVTControlCharacters } from 'node:util';
import {
  type Attempt,
  type EndpointName,
  type Failure,
  type Key,
  notTakenInWords,
  placeOf,
  type Reason,
  type Report,
} from '../../core/index.js';
import { REDACTED, redact } from '../../engine/redact.js';
import type { ProbeTarget } from '../../features/probe/probe-targets.js';
import { refusesOnlyTheLimit } from '../../features/probe/smallest-request.js';
import { adviceFor, signInAdvice } from './advice.js';

const MAX_MESSAGE = 300;
const ONLY_PLAIN = 'It took only the plain form. Run with --deep to see why.';
const MIN_KEY = 4;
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
  /** The simplifications that the target was found to need. */
  needs?: readonly string[];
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
  return { ...about(probeTarget), reason: 'no_key', fault: true, message: printable(message), advice };
}

export function findingOf(
  probeTarget: ProbeTarget,
  key: Key,
  { attempts, serving, refusal: error, call, endedAt }: Report,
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
    const advice = "It cannot be called as configured. Check the target's params.";
    return { ...tried, reason: 'unsupported', fault: true, message: printable(error.message), advice };
  }
  if (refusesOnlyTheLimit(failure)) {
    return { ...tried, reason: 'ok', fault: false, advice: 'Nothing: it refused only the tiny token limit.' };
  }
  const { reason, status } = failure;
  const message = wordsOf(failure, { ...attempt, target });
  return { ...tried, reason, fault: true, status, message, advice: adviceFor(reason, target) };
}

/** Adds what `findQuirks` found. */
export function withQuirks(finding: Finding, needs: readonly string[] | undefined): Finding {
  if (!needs)
    return { ...finding, advice: "It did not answer an agent's request. Check that it takes tools." };
  const advice = `Nothing: as a fallback it is not sent ${notTakenInWords(needs)}.`;
  return { ...finding, needs, ...(needs.length > 0 && { advice }) };
}

function wordsOf({ reason, message }: Failure, attempt: Attempt): string {
  // The text is redacted a second time, because removing a terminal escape can join two halves of a key.
  const text = redact(printable(message), attempt).replace(TIMEOUT_SETTING, '');
  // `redact` skips short keys as placeholders. But an error that refuses a key is likely to quote it, so
  // even a short one is removed here.
  const { secret } = attempt.key;
  const quotesKey = reason === 'auth' && secret.length >= MIN_KEY;
  const clean = quotesKey ? text.replaceAll(secret, REDACTED) : text;
  return clean.length > MAX_MESSAGE ? `${clean.slice(0, MAX_MESSAGE)}…` : clean;
}

/** One line, with nothing that a terminal would act on. */
function printable(text: string): string {
  return stripVTControlCharacters(text)
    .replace(/\s+/g, ' ')
    .replace(/[\p{Cc}\p{Cf}]/gu, '')
    .trim();
}
