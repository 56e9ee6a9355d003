// Reads a task's attempts: whose fault a failure is, and what a success needed.
import {
  type Attempt,
  type EndedRequest,
  type Failure,
  isFlaw,
  isMisfit,
  isMistake,
  notTakenInWords,
  REASONS,
  type Rescue,
  type Target,
} from '../../core/index.js';
import { adviceFor } from '../doctor/advice.js';
import { oneLine, quote } from '../doctor/quote.js';
import type { Outcome, Result } from './result.js';
import type { Task } from './tasks/task.js';

const REPORT_IT = "Please report this as Understudy's bug, with the output of --json.";
const RESCUES: Partial<Record<Rescue, string>> = {
  repair_params: 'another token limit, or fewer sampling fields (`repair_params`)',
  repair_tool_calls: 'a tool call repaired (`repair_tool_calls`)',
};

/** What to do about a target that lacks a task's ability. */
export function adviceOnLack({ capability, advice }: Task): string {
  if (!capability)
    return advice ?? "Use another model, or check the target's params and the server's settings.";
  return `Use another model, or set \`capabilities: { ${capability}: false }\` so that such requests skip this one.`;
}

/** Why a request got no answer. `earlier` is what the target has done so far. */
export function diagnose(report: EndedRequest, task: Task, earlier: readonly Result[]): Outcome {
  const failed = report.attempts.filter(({ failure }) => failure && !failure.injected);
  const last = failed.at(-1);
  if (!last || report.refusal?.code === 'proxy_error') return withoutFailure(report);
  // The later refusals are of the plain form, and the first is the one that names the cause.
  const attempt = failed.find(({ result }) => result === last.result) as Attempt;
  const failure = attempt.failure as Failure;
  const { reason, status, message } = failure;
  const facts = { reason, http_status: status, words: quote(message, attempt) };
  if (isModelsFault(failure)) {
    const advice = reason === 'leaked_tool_call' ? LEAK_ADVICE : undefined;
    return { ...facts, status: 'failed', fault: 'model', problem: `Its answer failed as ${reason}.`, advice };
  }

  const dialect = report.call.endpoint.name;
  const passed = earlier.find(({ ability, status }) => ability === task.ability && isPass(status));
  if (passed && isRefusal(failure)) {
    const problem = `It did this from ${passed.dialect}, and refused it from ${dialect}.`;
    if (passed.asked_in !== attempt.dialect) {
      const advice = `Leave ${attempt.dialect} out of its \`endpoints\`, so that the proxy translates.`;
      return { ...facts, status: 'error', fault: 'provider', problem, advice };
    }
    if (attempt.dialect !== dialect)
      return { ...facts, status: 'error', fault: 'proxy', problem, advice: REPORT_IT };
  }
  const hasAnswered = earlier.some((result) => result.dialect === dialect);
  if (hasAnswered && isRefusal(failure))
    return { ...facts, status: 'failed', fault: 'provider', problem: 'It refused the request.' };
  const advice = adviceOnError(failure, attempt.target);
  return { ...facts, status: 'error', fault: 'provider', problem: `It failed with ${reason}.`, advice };
}

const LEAK_ADVICE =
  "Turn on the server's parser of tool calls, or set `repair_tool_calls: true` on the route.";

export const isPass = (status: Result['status']): boolean => status === 'ok' || status === 'absent';

const isModelsFault = ({ reason, isModelsOwn }: Failure) =>
  isModelsOwn || isFlaw(reason) || reason === 'thinking_exhausted';

/** A server that has answered a plainer request may also refuse this one with a 500, or a gateway with a 404. */
const isRefusal = ({ reason, status }: Failure) =>
  isMistake(reason) || isMisfit(reason) || reason === 'model_not_found' || status === 500;

/** The doctor's advice names the provider's address, which has no place in a public bug report. */
function adviceOnError({ reason }: Failure, target: Target): string {
  return adviceFor(reason, { ...target, provider: { ...target.provider, origin: 'the provider' } });
}

/** The request ended without a failure of the target's. */
function withoutFailure({ refusal, attempts, call }: EndedRequest): Outcome {
  const words = oneLine(refusal?.message ?? '');
  if (refusal?.code === 'unsupported_request' || refusal?.overflow)
    return { status: 'failed', fault: 'model', problem: 'It is known not to take such a request.', words };
  const reason = REASONS.find((name) => name === refusal?.code && name !== 'bad_request');
  if (attempts.length === 0 && (reason || refusal?.code === 'provider_limit')) {
    const problem = 'An earlier failure, or its limits in the config, kept it from being asked.';
    const advice = adviceOnError(
      { reason: reason ?? 'rate_limit', message: '' },
      call.route.targets[0] as Target,
    );
    return { status: 'error', fault: 'provider', reason, problem, advice, words };
  }
  return {
    status: 'error',
    fault: 'proxy',
    problem: 'The proxy gave up by itself.',
    advice: REPORT_IT,
    words,
  };
}

/** What the proxy had to do for these requests. `simplifications` is undefined if they were not narrowed down. */
export function neededBy(
  reports: readonly EndedRequest[],
  simplifications: readonly string[] | undefined,
): string[] {
  const attempts = reports.flatMap(({ attempts }) => attempts);
  const needed = [
    simplifications?.length && `the plain form, since it does not take ${notTakenInWords(simplifications)}`,
    !simplifications && attempts.some(({ plain }) => plain) && 'the plain form',
    ...reports.flatMap(({ serving }) => serving?.workarounds.map((name) => `the workaround ${name}`) ?? []),
    ...reports.flatMap(({ rescues }) => rescues.map((name) => RESCUES[name])),
    ...attempts.map(({ failure }) => failure && !failure.injected && neededAfter(failure)),
  ];
  return [...new Set(needed.filter((words) => typeof words === 'string'))];
}

function neededAfter(failure: Failure): string | undefined {
  const { reason, window } = failure;
  if (window) return `a smaller window: set \`context_window: ${window}\``;
  // What mended a refusal or a join is told by itself.
  return isRefusal(failure) || reason === 'unproven_join' ? undefined : `another attempt after ${reason}`;
}
