// The words for a target and a request. Nothing here touches the DOM, so the proxy and its commands use them too.
import type { RequestHistory, TargetState, TargetStatus, Waiting } from '../shape.js';
import { counted, duration, number, span, words } from './format.js';

const LABELS: Record<TargetState, string> = {
  ready: 'Ready',
  untested: 'Untested',
  degraded: 'Degraded',
  failing: 'Failing',
  no_ready_key: 'No ready key',
  breaker_open: 'Breaker open',
  probing: 'Probing',
  paused: 'Paused',
  disabled: 'Disabled',
};

export function labelOf({ state, is_serving, only_for, uses_callers_key }: TargetStatus): string {
  if (uses_callers_key && state === 'no_ready_key') return "The caller's account is at its limit";
  if (is_serving && state === 'ready') return 'Serving';
  return only_for && state !== 'untested' ? `${LABELS[state]} for one ${only_for}` : LABELS[state];
}

/** What follows a target's label. `answersOfRoute` are those of the last minute. */
export function notesOn(target: TargetStatus, answersOfRoute: number, now: number): string[] {
  const { is_serving, answers, last_served_at, cannot_take, keys, keys_ready } = target;
  const share = `${number(answers)} of ${counted(answersOfRoute, 'answer')}`;
  return [
    whyOf(target),
    keys_ready > 0 && keys_ready < keys && `${keys_ready} of ${keys} keys`,
    cannot_take && `cannot take ${cannot_take.what}`,
    is_serving && (answers > 0 ? share : `last answer ${span(now - Date.parse(last_served_at ?? ''))} ago`),
  ].filter((note) => typeof note === 'string');
}

function whyOf({ state, cause, degradation, failed_probe_at }: TargetStatus): string | null {
  if (state === 'degraded' && degradation) return symptomOf(degradation);
  if (state === 'untested')
    return cause ? `not tried since it failed (${words(cause.reason)})` : 'no answer yet';
  return cause && `${words(cause.reason)}${failed_probe_at ? ', at its idle probe' : ''}`;
}

/** A wait for a stream's first token and a wait for a whole JSON reply are one symptom, so both are called silence. */
export function symptomOf({ symptom, usual, current }: NonNullable<TargetStatus['degradation']>): string {
  const [before, unit, after] = {
    first_token: ['silent for ', duration, ''] as const,
    tokens_per_second: ['', (rate: number) => Number(rate.toPrecision(2)), ' tokens a second'] as const,
    failures: ['', (share: number) => `${Math.round(share * 100)}%`, ' of attempts fail'] as const,
  }[symptom];
  // A target with no history has a usual of 0.
  return `${before}${unit(current)}${after}${usual > 0 ? `, usually ${unit(usual)}` : ''}`;
}

export function waitInWords({ target, requests, longest_ms }: Waiting): string {
  const [who, longest] =
    requests > 1 ? [`${number(requests)} requests have`, 'up to '] : ['1 request has', ''];
  return `${who} waited ${longest}${span(longest_ms)} for ${target ?? 'a target to be ready'}`;
}

/** Who was skipped or failed and why, and then how the request ended. */
export function storyOf({ outcome, attempts, skipped, served_by, error }: RequestHistory): string {
  const failed = attempts.filter(({ result }) => !['ok', 'cancelled', 'running'].includes(result));
  const steps = new Set([
    ...skipped.map(({ target, reason }) => `${target} skipped (${words(reason)})`),
    ...failed.map(({ target, result }) => `${target}: ${words(result)}`),
  ]);
  const last = attempts.at(-1);
  let ending = error ? `${error.status} ${words(error.code)}` : served_by;
  if (outcome === 'cancelled' && last) ending = `the caller left, waiting for ${last.target}`;
  if (outcome === 'running')
    ending = `waiting for ${last?.result === 'running' ? last.target : 'a target to be ready'}`;
  return [[...steps].join(', '), ending].filter(Boolean).join(' → ');
}
