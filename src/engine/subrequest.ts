import type {
  Body,
  Call,
  Decision,
  ErrorResponse,
  JsonObject,
  Report,
  Subrequest,
  SubrequestResult,
} from '../core/index.js';
import type { EngineDeps } from './deps.js';
import type { Run } from './request-state.js';
import { MemorySink, type Sink } from './sink.js';

const AT_ONCE = 4;
const CALLED_OFF: ErrorResponse = { status: 503, code: 'cancelled', message: 'The call was not made.' };

type Loop = (deps: EngineDeps, call: Call, sink: Sink) => Promise<Report>;

/** Serves a policy's child calls through the same loop. After one is refused, no more are started. */
export async function consult(run: Run, request: Subrequest, loop: Loop): Promise<Decision | undefined> {
  const { deps, call: parent } = run;
  const route =
    (request.route === undefined ? undefined : deps.routeNamed(request.route, parent)) ?? parent.route;
  const results: SubrequestResult[] = [];
  let refused: SubrequestResult | undefined;

  const serveChild = async (body: Body): Promise<SubrequestResult> => {
    const child = { ...parent, parent, route, stream: false, startedAt: deps.clock() };
    const sink = new MemorySink();
    const activity = {
      cancel: (callerLeft: boolean) => sink.running?.stop(callerLeft ? undefined : CALLED_OFF),
    };
    run.track(activity);
    const report = await loop(deps, { ...child, body: body.with({ model: route.name }) }, sink);
    run.untrack(activity);
    run.children = [...run.children, report];
    if (sink.json) return { answer: JSON.parse(sink.json.toString()) as JsonObject };
    refused ??= { refusal: report.refusal ?? CALLED_OFF };
    return refused;
  };

  const waiting = request.bodies.entries();
  const work = async () => {
    for (const [index, body] of waiting) {
      results[index] = run.stopped ? { refusal: CALLED_OFF } : (refused ?? (await serveChild(body)));
    }
  };
  // Children of children go one at a time, or the width would multiply at each level.
  await Promise.all(Array.from({ length: parent.parent ? 1 : AT_ONCE }, work));
  run.now = deps.clock();
  return run.stopped ? undefined : request.next(results, run);
}
