// Takes one target through every task, from every dialect.
import { type ConversationEndpoint, isOutage, killsKey, type Route, type Target } from '../../core/index.js';
import { signInAdvice } from '../doctor/advice.js';
import type { LoneEngine } from '../doctor/lone-engine.js';
import { oneLine } from '../doctor/quote.js';
import type { Budget } from './budget.js';
import { Caller, OverBudget, Unanswered } from './caller.js';
import { adviceOnLack, diagnose, isPass, neededBy } from './diagnose.js';
import type { Outcome, Result } from './result.js';
import { TASKS } from './tasks/index.js';
import type { Task } from './tasks/task.js';

const NOT_TRIED: Outcome = { status: 'not_tried' };

export const isRuledOut = ({ capability }: Task, { capabilities }: Target): boolean =>
  capability !== undefined && capabilities?.[capability] === false;

/** Yields each result as it comes. `route` has only the target. */
export async function* audition(
  engine: LoneEngine,
  budget: Budget,
  route: Route,
  endpoints: readonly ConversationEndpoint[],
): AsyncGenerator<Result> {
  const target = route.targets[0] as Target;
  const deps = engine.afresh();
  const keyError = engine.keyErrorOf(target.provider);
  const results: Result[] = [];
  // What a target does in its own dialect shows whether a later failure is the translation's.
  const isOwn = ({ name }: ConversationEndpoint) => Number(target.dialects.includes(name));
  for (const endpoint of [...endpoints].sort((one, other) => isOwn(other) - isOwn(one))) {
    for (const task of TASKS) {
      let outcome: Outcome;
      if (isRuledOut(task, target)) outcome = { status: 'ruled_out' };
      else if (results.some((result) => stopsTasks(result, endpoint))) outcome = NOT_TRIED;
      else if (keyError) outcome = keyless(target, keyError);
      else outcome = await perform(task, new Caller(deps, budget, route, endpoint), results);
      const result = { ability: task.ability, dialect: endpoint.name, ...outcome };
      results.push(result);
      yield result;
    }
  }
}

/** An error on the plainest task ends its dialect's tasks, and all the others if no dialect could avoid it. */
function stopsTasks(
  { ability, dialect, status, reason, http_status }: Result,
  { name }: ConversationEndpoint,
): boolean {
  if (status !== 'error' || ability !== TASKS[0]?.ability) return false;
  return dialect === name || killsKey(reason) || (isOutage(reason) && http_status !== 500);
}

function keyless({ provider }: Target, error: string): Outcome {
  const advice = signInAdvice(provider);
  return {
    status: 'error',
    fault: 'provider',
    reason: 'auth',
    problem: 'It has no key.',
    advice,
    words: oneLine(error),
  };
}

async function perform(
  task: Task,
  caller: Caller,
  earlier: readonly Result[],
): Promise<Omit<Result, 'ability' | 'dialect'>> {
  let outcome: Outcome;
  try {
    outcome = await task.run(caller);
  } catch (error) {
    if (error instanceof OverBudget) return { status: 'over_budget' };
    if (!(error instanceof Unanswered)) throw error;
    outcome = diagnose(error.report, task, earlier);
  }
  const { reports } = caller;
  const facts = {
    asked_in: reports.at(-1)?.attempts.at(-1)?.dialect,
    ms: Math.round(reports.reduce((sum, { call, endedAt }) => sum + endedAt - call.startedAt, 0)),
  };
  if (outcome.status === 'failed')
    return { ...outcome, ...facts, advice: outcome.advice ?? adviceOnLack(task) };
  if (!isPass(outcome.status)) return { ...outcome, ...facts };
  const simplifications = await caller.simplifications();
  return { ...outcome, ...facts, simplifications, needed: neededBy(reports, simplifications) };
}
