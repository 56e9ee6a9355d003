import {
  BadRequest,
  type Call,
  type Decision,
  type ErrorResponse,
  type Outcome,
  outcomeOf,
  type Report,
} from '../core/index.js';
import { attempt } from './attempt.js';
import type { EngineDeps } from './deps.js';
import { ask } from './hooks.js';
import { Run } from './request-state.js';
import type { Sink } from './sink.js';
import { consult } from './subrequest.js';
import { wait, whileRefreshing } from './wait.js';

export const BUG: ErrorResponse = {
  status: 500,
  code: 'proxy_error',
  message: 'The proxy failed. Its log says why.',
};

/** The one attempt loop: asks the policies what to do, and does it, until the answer ends. */
export async function serve(deps: EngineDeps, call: Call, sink: Sink): Promise<Report> {
  const run = new Run(call, sink, deps);
  sink.follow(run);
  let decision: Decision | undefined;
  try {
    run.startDraft();
    while (!run.stopped) {
      decision ??= ask(run.pipeline.choose, run, run.evaluate) as Decision;
      switch (decision.kind) {
        case 'try':
          decision = await attempt(run, decision);
          break;
        case 'wait':
          decision = await wait(run, decision.until, decision.queues);
          break;
        case 'refresh-keys':
          decision = await whileRefreshing(run, decision.provider, decision.refused);
          break;
        case 'consult':
          decision = await consult(run, decision, serve);
          break;
        case 'go-on':
          run.answer?.expect(decision.mode);
          run.leg++;
          run.body = decision.body;
          run.legRescue = decision.rescue;
          run.used(decision.rescue);
          decision = undefined;
          break;
        case 'amend':
          run.answer?.amend(decision.text, decision.toolCalls);
          run.used(decision.rescue);
          return deliver(run);
        case 'deliver':
          return deliver(run, decision.json);
        case 'give-up':
          return refuse(run, decision.refusal);
      }
    }
  } catch (error) {
    run.stop(errorResponseFor(error, deps));
  }
  const refusal = run.stopped?.refusal;
  return refusal ? refuse(run, refusal) : report(run, 'cancelled');
}

/** Fields are parsed when first read, so a malformed one can surface anywhere. Anything else is our bug. */
export function errorResponseFor(error: unknown, { observers }: EngineDeps): ErrorResponse {
  if (error instanceof BadRequest) return { status: 400, code: 'bad_request', message: error.message };
  observers.crashed(error);
  return BUG;
}

function deliver(run: Run, json?: string): Report {
  if (json !== undefined) run.sink.answer(Buffer.from(json));
  else if (run.answer) run.answer.deliver(run.attempts);
  else if (run.json) run.sink.answer(run.json);
  else run.sink.end();
  return report(run, 'success');
}

function refuse(run: Run, refusal: ErrorResponse): Report {
  run.sink.refuse(refusal);
  return report(run, run.sentToClient ? 'failed' : outcomeOf(refusal), refusal);
}

function report(run: Run, outcome: Outcome, refusal?: ErrorResponse): Report {
  const { call, attempts, fallbacks, rescues, serving, children } = run;
  return {
    call,
    attempts,
    fallbacks,
    rescues,
    serving,
    children,
    outcome,
    refusal,
    endedAt: run.deps.clock(),
  };
}
