import {
  type Attempt,
  type Decision,
  type Reject,
  type Rescue,
  type Revision,
  type Steps,
  type Subrequest,
  type Try,
  tokensWanted,
} from '../core/index.js';
import { sleep } from './cancellation.js';
import { ask, evaluator } from './hooks.js';
import type { RequestState } from './request-state.js';
import { takeSlice } from './slices.js';
import type { PreparedAttempt } from './upstream/attempt-record.js';
import { RunningAttempt } from './upstream/running-attempt.js';

const DELIVER: Decision = { kind: 'deliver' };

/** An attempt that has ended, and what the policies made of its answer if it gave one. */
interface Ended {
  readonly attempt: Attempt;
  readonly verdict: Decision | undefined;
}

/** Makes an attempt, and a hedge if it is slow. Returns what the policies make of how it ended. */
export async function attempt(request: RequestState, choice: Try): Promise<Decision | undefined> {
  const steps = prepare(request, choice);
  // An attempt starts with no await where it can, or requests that arrive together would take the same key or probe.
  const first = takeSlice(steps, request.deps.clock);
  const prepared = first.done ? first.value : await request.work(steps);
  if (prepared?.kind !== 'revision') return prepared;
  const ended = await (prepared.hedgeAfterMs === undefined ? run : race)(request, prepared);
  if (!ended || request.cancellation.stopped) return undefined;
  const { attempt, verdict } = ended;
  if (attempt.failure) return ask(request.hooks.onFailure, request.context(), attempt, attempt.failure);
  return attempt.result === 'ok' ? (verdict ?? DELIVER) : undefined;
}

/** Gathers the policies' revisions, unless one of them needs a subrequest first. */
function* prepare(request: RequestState, choice: Try): Steps<PreparedAttempt | Subrequest> {
  const context = request.context();
  const rescues: Rescue[] = [];
  let prepared: PreparedAttempt = {
    kind: 'revision',
    choice,
    body: choice.body ?? context.body,
    join: request.leg.join,
  };
  const apply = (revision: Omit<Revision, 'kind'>) => {
    const leftOut = revision.leftOut ? [...(prepared.leftOut ?? []), ...revision.leftOut] : prepared.leftOut;
    prepared = { ...prepared, ...revision, body: revision.body ?? prepared.body, leftOut };
    if (revision.rescue) rescues.push(revision.rescue);
    request.learn(revision.learned);
  };
  for (const hook of request.hooks.edit) {
    const given = hook(context, choice.target, prepared.body, choice.key);
    const revision = given?.kind === 'work' ? yield* given.steps : given;
    if (revision?.kind === 'subrequest') return revision;
    if (revision) apply(revision);
  }
  if (choice.revision) apply(choice.revision);
  for (const rescue of rescues) if (!request.rescues.includes(rescue)) request.used(rescue);
  return prepared;
}

/**
 * Makes one attempt within its provider's limits. Returns undefined if they had no room after all, or if it is a hedge
 * and its `rival` has stopped waiting in the meantime.
 */
async function run(
  request: RequestState,
  prepared: PreparedAttempt,
  rival?: Attempt,
): Promise<Ended | undefined> {
  const { hooks } = request;
  const { provider } = prepared.choice.target;
  const reserving = reserve(request, prepared);
  // Only a limit that replicas share is awaited, for the same reason as in `attempt`.
  const reservation = reserving instanceof Promise ? await reserving : reserving;
  if (provider.limits && !reservation) return undefined;

  let running: RunningAttempt | undefined;
  let verdict: Decision | Reject | undefined;
  try {
    if (request.cancellation.stopped || (rival && !isWaiting(rival))) return undefined;
    running = new RunningAttempt(request, prepared);
    const isWhole = await running.run();
    if (running.hasCommitted) request.delivery.endLeg(isWhole, running.hasAnswer);
    const answer = isWhole && request.delivery.answer;
    if (answer) verdict = ask(hooks.atFinish, request.context(), running.record, answer);
    return { attempt: running.record, verdict: verdict?.kind === 'reject' ? undefined : verdict };
  } finally {
    const usage = running?.record.usage;
    reservation?.release(usage ? usage.prompt + usage.completion : 0);
    running?.conclude(verdict?.kind === 'reject' ? verdict.failure : undefined);
  }
}

/** Takes an attempt's share of its provider's limits. Providers meter counts and files apart, so those take only a slot. */
function reserve({ deps, call: { endpoint } }: RequestState, { choice, body }: PreparedAttempt) {
  const { provider } = choice.target;
  const { limits } = provider;
  if (!limits) return undefined;
  const limiter = deps.state.limiter(provider);
  if (endpoint.kind === 'count' || endpoint.kind === 'account')
    return limiter.reserve({ maxConcurrent: limits.maxConcurrent }, 0, deps.clock(), 0);
  return limiter.reserve(limits, tokensWanted(endpoint, body), deps.clock());
}

const isWaiting = ({ endedAt, committedAt }: Attempt) => endedAt === undefined && committedAt === undefined;

/** Races an attempt with a hedge. The first to commit cancels the other, and is returned once both have ended. */
async function race(request: RequestState, prepared: PreparedAttempt): Promise<Ended | undefined> {
  const { hooks, cancellation, attempts } = request;
  const before = attempts.length;
  const first = run(request, prepared);
  try {
    await sleep(prepared.hedgeAfterMs ?? 0, cancellation.signal, first);
    const slow = attempts[before];
    if (!slow || !isWaiting(slow) || cancellation.stopped) return await first;
    const context = request.context();
    const choice = ask(hooks.hedgeTarget, context, slow, evaluator(hooks, context));
    const hedge = choice && (await request.work(prepare(request, choice)));
    if (hedge?.kind !== 'revision' || !isWaiting(slow)) return await first;

    const ends: Ended[] = [];
    const note = (ended: Ended | undefined) => ended && ends.push(ended);
    await Promise.all([first.then(note), run(request, hedge, slow).then(note)]);
    return ends.find(({ attempt }) => attempt.committedAt !== undefined) ?? ends.at(-1);
  } catch (error) {
    // The loop will end the call, and that cancels whichever attempt is left.
    first.catch(() => {});
    throw error;
  }
}
