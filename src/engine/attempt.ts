import {
  type Attempt,
  type AttemptOptions,
  type Compression,
  type Decision,
  type Rescue,
  type Subrequest,
  type Try,
  tokensWanted,
} from '../core/index.js';
import { Exchange } from './exchange.js';
import { ask } from './hooks.js';
import type { Run } from './request-state.js';

const DELIVER: Decision = { kind: 'deliver' };
const PLAIN_TERMS: AttemptOptions = {};

/** Makes an attempt, and a rival if it is to be raced. Returns what the policies make of how it ended. */
export async function attempt(run: Run, choice: Try): Promise<Decision | undefined> {
  const exchange = launch(run, choice);
  if (!(exchange instanceof Exchange)) return exchange;
  const { raceAfterMs } = exchange.terms;
  const last = raceAfterMs === undefined ? await exchange.ended : await race(run, exchange, raceAfterMs);
  return conclude(run, last);
}

/** Prepares the body and sends it, unless a policy must consult first. */
function launch(run: Run, choice: Try): Exchange | Subrequest {
  const { pipeline, deps } = run;
  const { target, key, passed } = choice;
  let { body } = run;
  let compression: Compression | undefined;
  let rescues: Rescue[] | undefined;
  for (const prepare of pipeline.prepare) {
    const revision = prepare(run, target, body);
    if (revision === undefined) continue;
    if (revision.kind === 'consult') return revision;
    body = revision.body;
    compression = revision.compression ?? compression;
    if (revision.rescue) rescues = [...(rescues ?? []), revision.rescue];
  }
  if (choice.rescue) rescues = [...(rescues ?? []), choice.rescue];
  if (rescues) for (const rescue of rescues) if (!run.rescues.includes(rescue)) run.used(rescue);
  if (passed) run.fallbacks = [...run.fallbacks, { from: passed.target, to: target, reason: passed.reason }];

  run.attemptRandom = deps.random();
  let terms = PLAIN_TERMS;
  for (const hook of pipeline.options) {
    const more = hook(run, target);
    if (more) terms = terms === PLAIN_TERMS ? more : { ...terms, ...more };
  }

  const attempt: Attempt = {
    target,
    key,
    body,
    leg: run.leg,
    rescue: choice.rescue ?? run.legRescue,
    free: choice.free ?? false,
    compression,
    jitter: deps.random(),
    startedAt: run.now,
    probe: false,
    headers: undefined,
    committedAt: undefined,
    heardAt: run.now,
    endedAt: undefined,
    result: undefined,
    failure: undefined,
    usage: undefined,
    replyId: undefined,
  };
  const needsFreshSocket = run.attempts.at(-1)?.failure?.staleSocket === true;
  const reserved = target.provider.limits ? tokensWanted(body) : 0;
  run.attempts.push(attempt);
  run.legRescue = run.admittedTo = undefined;
  run.learn('started', attempt);
  if (target.provider.limits) run.state.limiter(target.provider).enter(reserved, run.now);
  const exchange = new Exchange(run, attempt, terms, reserved);
  exchange.send(needsFreshSocket);
  return exchange;
}

/** The first to commit cancels the other. Returns the one whose ending matters, with the other concluded. */
async function race(run: Run, first: Exchange, afterMs: number): Promise<Exchange> {
  let callOff = () => {};
  const slow = new Promise<void>((ring) => {
    callOff = run.deps.after(afterMs, ring);
  });
  await Promise.race([first.ended, slow]);
  callOff();
  const { endedAt, committedAt } = first.attempt;
  if (endedAt !== undefined || committedAt !== undefined || run.stopped) return first.ended;

  run.now = run.deps.clock();
  const rival = launchRival(run, first);
  if (!(rival instanceof Exchange)) return first.ended;
  const sooner = await Promise.race([first.ended, rival.ended]);
  const later = sooner === first ? rival : first;
  const [winner, loser] = sooner.attempt.committedAt === undefined ? [later, sooner] : [sooner, later];
  record(run, await loser.ended);
  return winner.ended;
}

function launchRival(run: Run, first: Exchange): Exchange | Subrequest | undefined {
  try {
    const choice = ask(run.pipeline.hedgeTarget, run, first.attempt, run.evaluate);
    return choice && launch(run, choice);
  } catch (error) {
    // The call ends here, and the first attempt may hold a provider's slot or a breaker's probe.
    first.cancel(false);
    record(run, first);
    throw error;
  }
}

function conclude(run: Run, exchange: Exchange): Decision | undefined {
  const { attempt } = exchange;
  const { pipeline, answer } = run;
  run.now = run.deps.clock();
  if (attempt.committedAt !== undefined) {
    run.json = exchange.json;
    answer?.close(attempt.result === 'ok', exchange.json);
  }
  let verdict: Decision | undefined;
  try {
    if (attempt.result === 'ok' && answer) verdict = ask(pipeline.atFinish, run, attempt, answer);
    if (verdict?.kind === 'reject') {
      attempt.failure = { ...verdict.failure, body: run.json?.toString() };
      attempt.result = verdict.failure.reason;
      run.startDraft();
    }
  } finally {
    record(run, exchange);
  }
  if (attempt.failure)
    return run.stopped ? undefined : ask(pipeline.onFailure, run, attempt, attempt.failure);
  return attempt.result === 'ok' ? (verdict ?? DELIVER) : undefined;
}

function record(run: Run, { attempt, reserved }: Exchange): void {
  const { provider } = attempt.target;
  const { usage, startedAt } = attempt;
  run.now = run.deps.clock();
  if (provider.limits) {
    run.state.limiter(provider).leave((usage ? usage.prompt + usage.completion : 0) - reserved, startedAt);
  }
  run.deps.observers.attemptEnded(run.call, attempt);
  run.learn('ended', attempt);
}
