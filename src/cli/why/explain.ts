import { notTakenInWords } from '../../core/index.js';
import { costInWords } from '../../features/request-cost.js';
import type { AttemptHistory, RequestHistory } from '../../features/request-history.js';
import type { SessionHistory } from '../../features/spend/report/histories.js';
import { ADVICE, meaningOf } from './words.js';

const STAYED =
  'It stayed on a fallback, because its conversation had moved there and was still active (`stay_for`).';

/** A request's history in plain words, a line each. They hold callers' and providers' text. */
export function explain(history: RequestHistory): string[] {
  const { attempts, attempts_omitted: omitted, skipped, rescues, injected, error, cost } = history;
  const reasons = [
    ...attempts.map(({ result }) => result),
    ...skipped.map(({ reason }) => reason),
    error?.code,
  ];
  const advice = [...new Set(reasons.flatMap((reason) => ADVICE.get(reason) ?? []))];
  const steps = [
    ...(history.stayed ? [`-  ${STAYED}`] : []),
    ...skipped.map(({ target, reason }) => `-  ${target} was skipped: ${meaningOf(reason)}.`),
    // It is the middle of a long list that is left out.
    ...attempts.flatMap((attempt, at) => linesOf(attempt, at + 1 + (at < attempts.length / 2 ? 0 : omitted))),
    ...(omitted > 0 ? [`${omitted} attempts in the middle are not listed.`] : []),
    ...(rescues.length > 0 ? [`Rescues: ${rescues.join(', ')}.`] : []),
    ...(cost ? [`Cost: ${costInWords(cost)}.`] : []),
    ...(injected ? ['A drill (`chaos`) made up failures for this request.'] : []),
  ];
  return [
    `${history.id} ${verdictOf(history)}.`,
    factsOf(history),
    '',
    ...(steps.length > 0 ? steps : ['No attempt was made.']),
    ...(advice.length > 0 ? ['', 'What to do:', ...advice.map((line) => `-  ${line}`)] : []),
  ];
}

/** A session's totals, and then the requests that it lists. */
export function explainSession(history: SessionHistory): string[] {
  const { session, requests, saved, first_at, last_at, served_by, cost, histories } = history;
  return [
    `Session ${session} made ${requests} ${requests === 1 ? 'request' : 'requests'}, from ${first_at} to ${last_at}.`,
    ...Object.entries(served_by).map(([target, answered]) => `-  ${target} answered ${answered}.`),
    `Saved: ${saved}.${cost ? ` Cost: ${costInWords(cost)}.` : ''}`,
    '',
    histories.length > 1
      ? 'Its latest requests that met trouble, and its last request:'
      : 'Its last request:',
    ...histories.flatMap((one) => ['', ...explain(one)]),
  ];
}

function verdictOf({ outcome, served_by: server, error, ms }: RequestHistory): string {
  const answered = `was answered by ${server === 'cache' ? 'the cache' : server}${after('in', ms)}`;
  const cause = error ? ` with a ${error.status}: ${meaningOf(error.code)}` : '';
  return {
    running: `is still running${after('after', ms)}`,
    success: answered,
    saved: `${answered}, in spite of a failure`,
    failed: `failed${after('after', ms)}${cause}`,
    client_error: `was refused${cause}`,
    cancelled: `was given up by its caller${after('after', ms)}`,
  }[outcome];
}

function factsOf({
  outcome,
  ended_at,
  route,
  asked,
  client,
  user,
  caller_request_id,
  stream,
}: RequestHistory): string {
  const named = {
    route,
    path: asked?.path,
    model: asked?.model,
    client,
    user,
    "caller's id": caller_request_id,
  };
  const facts = Object.entries(named).flatMap(([name, value]) => (value ? `${name} ${value}` : []));
  return [
    `${outcome === 'running' ? 'As of' : 'Ended'} ${ended_at}`,
    ...facts,
    ...(stream ? ['streamed'] : []),
  ].join(', ');
}

function linesOf(attempt: AttemptHistory, number: number): string[] {
  const { target, key, result, status, message, upstream_id, rescue, probe, plain, start_ms, ms } = attempt;
  const notes = [
    `key ${key}`,
    start_ms > 0 && `at ${duration(start_ms)}`,
    rescue && `for ${rescue}`,
    probe && 'as a probe',
    plain && 'in the plain form',
  ];
  const ending =
    {
      running: `has been running${after('for', ms)}`,
      ok: `answered${after('in', ms)}`,
      cancelled: `was cancelled${after('after', ms)}`,
    }[result] ?? `failed${after('after', ms)}${status ? ` with a ${status}` : ''}: ${meaningOf(result)}`;
  return [
    `${number}. ${target} (${notes.filter(Boolean).join(', ')}) ${ending}.`,
    ...(message ? [`   "${message}"`] : []),
    ...(plain && result === 'ok' ? findingsOf(plain) : []),
    ...(upstream_id ? [`   The provider's id for it is ${upstream_id}.`] : []),
  ];
}

function findingsOf({ applied, needed }: NonNullable<AttemptHistory['plain']>): string[] {
  const open = applied.filter((name) => !needed.includes(name));
  return [
    ...(needed.length > 0 ? [`   It does not take: ${notTakenInWords(needed)}.`] : []),
    ...(open.length > 0 ? [`   Later requests will show whether it takes: ${notTakenInWords(open)}.`] : []),
  ];
}

const duration = (ms: number) => (ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`);
/** An older release's rows have no times. */
const after = (word: string, ms: number) => (ms > 0 ? ` ${word} ${duration(ms)}` : '');
