import {
  BadRequest,
  type Call,
  type Decision,
  type EndedRequest,
  type ErrorResponse,
  type Outcome,
  outcomeOf,
  type Provider,
} from '../core/index.js';
import { attempt } from './attempt.js';
import type { EngineDeps } from './deps.js';
import { ask, evaluator } from './hooks.js';
import type { Observers } from './observer.js';
import { RequestState } from './request-state.js';
import type { Sink } from './sink.js';
import { subrequest } from './subrequest.js';
import { refreshKeys, wait } from './wait.js';

export const BUG: ErrorResponse = {
  status: 500,
  code: 'proxy_error',
  message: 'The proxy failed. Its log says why.',
};

/** The one attempt loop: asks the policies what to do, and does it, until the answer ends. */
export async function serve(deps: EngineDeps, call: Call, sink: Sink): Promise<EndedRequest> {
  const request = new RequestState(call, sink, deps);
  const { cancellation, delivery } = request;
  sink.follow(request);
  let decision: Decision | undefined;
  try {
    while (!cancellation.stopped) {
      decision ??= choose(request);
      switch (decision.kind) {
        case 'try':
          decision = await attempt(request, decision);
          break;
        case 'work':
          decision = await request.work(decision.steps);
          break;
        case 'wait':
          decision = choose(request, await wait(request, decision));
          break;
        case 'refresh-keys':
          decision = await refreshKeys(request, decision);
          break;
        case 'subrequest':
          decision = await subrequest(request, decision, serve);
          break;
        case 'continue':
          request.continue(decision);
          decision = undefined;
          break;
        case 'amend':
          delivery.amend(decision);
          if (decision.rescue) request.used(decision.rescue);
          decision = { kind: 'deliver' };
          break;
        case 'deliver':
          if (decision.isSetAside && delivery.setAside) {
            request.commit(delivery.setAside.attempt, delivery.setAside.frames);
          }
          delivery.deliver(decision.json);
          return report(request, 'success');
        case 'give-up':
          request.stop(decision.error);
          break;
        default:
          throw new TypeError(`A policy returned ${JSON.stringify(decision satisfies never)}.`);
      }
    }
  } catch (error) {
    request.stop(errorResponseFor(error, deps.observers));
  }
  const error = cancellation.stopped?.error;
  if (!error) return report(request, 'cancelled');
  sink.refuse(error);
  return report(request, delivery.sentToClient ? 'failed' : outcomeOf(error), error);
}

/** A request's fields are parsed when first read, so `BadRequest` can be thrown anywhere. Any other exception is our bug. */
export function errorResponseFor(error: unknown, observer: Pick<Observers, 'crashed'>): ErrorResponse {
  if (error instanceof BadRequest) return { status: 400, code: 'bad_request', message: error.message };
  observer.crashed(error);
  return BUG;
}

/** The last recovery always decides, if only to give up. */
function choose(request: RequestState, admittedTo?: Provider): Decision {
  const context = request.context(undefined, admittedTo);
  const { hooks } = request;
  const evaluate = evaluator(hooks, context);
  return ask(hooks.choose, context, evaluate) ?? (ask(hooks.onNoTarget, context, evaluate) as Decision);
}

function report(request: RequestState, outcome: Outcome, refusal?: ErrorResponse): EndedRequest {
  const { call, attempts, fallbacks, rescues, serving, children, delivery } = request;
  const ended: EndedRequest = {
    call,
    attempts,
    fallbacks,
    rescues,
    serving,
    children,
    outcome,
    refusal,
    endedAt: request.deps.clock(),
    finish: delivery.finish,
    stayed: request.stayed,
  };
  request.deps.state.failedRequests.add(ended, request.repeatOf);
  return ended;
}
