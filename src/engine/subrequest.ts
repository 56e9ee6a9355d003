import {
  Answer,
  type Body,
  type Call,
  type Decision,
  type EndedRequest,
  type ErrorResponse,
  type JsonObject,
  type Subrequest,
  type SubrequestResult,
} from '../core/index.js';
import { onAbort } from './cancellation.js';
import type { EngineDeps } from './deps.js';
import type { RequestState } from './request-state.js';
import { jsonOf, MemorySink, type Sink } from './sink.js';

const AT_ONCE = 4;
const CALLED_OFF: ErrorResponse = { status: 503, code: 'cancelled', message: 'The call was not made.' };

type Loop = (deps: EngineDeps, call: Call, sink: Sink) => Promise<EndedRequest>;

/** Serves a policy's subrequests through the same loop. After one is refused, no more are started. */
export async function subrequest(
  request: RequestState,
  wanted: Subrequest,
  loop: Loop,
): Promise<Decision | undefined> {
  const { deps, call: parent, cancellation } = request;
  const route =
    (wanted.route === undefined ? undefined : deps.routeNamed(wanted.route, parent)) ?? parent.route;
  const results: SubrequestResult[] = [];
  let refused: SubrequestResult | undefined;

  const serveChild = async (given: Body): Promise<SubrequestResult> => {
    const body = given.with({ model: route.name });
    const child = {
      ...parent,
      parent,
      route,
      body,
      stream: false,
      startedAt: deps.clock(),
    };
    const sink = new MemorySink();
    const ended = loop(deps, child, sink);
    const ignoreAbort = onAbort(cancellation.signal, () =>
      sink.running?.stop(cancellation.stopped?.error && CALLED_OFF),
    );
    const report = await ended.finally(ignoreAbort);
    request.childEnded(report);
    if (!sink.whole) {
      refused ??= { error: report.refusal ?? CALLED_OFF };
      return refused;
    }
    const { parts } = Answer.of(sink.whole.events);
    return { json: jsonOf(sink.whole) as JsonObject, parts, finish: report.finish };
  };

  const waiting = wanted.bodies.entries();
  const work = async () => {
    for (const [index, body] of waiting) {
      results[index] = cancellation.stopped ? { error: CALLED_OFF } : (refused ?? (await serveChild(body)));
    }
  };
  // A subrequest's own subrequests go one at a time, or the number in flight would multiply at each level.
  await Promise.all(Array.from({ length: parent.parent ? 1 : AT_ONCE }, work));
  if (cancellation.stopped) return undefined;
  const { learned, decision } = wanted.next(results, request.context());
  request.learn(learned);
  return decision;
}
