import type { Body, Call, Consult, Consulted, Decision, JsonObject, Refusal, Report } from '../core/index.js';
import type { World } from './deps.js';
import type { Run } from './request-state.js';
import { MemorySink, type Sink } from './sink.js';

const AT_ONCE = 4;
const CALLED_OFF: Refusal = { status: 503, code: 'cancelled', message: 'The call was not made.' };

type Loop = (world: World, call: Call, sink: Sink) => Promise<Report>;

/** Serves a policy's child calls through the same loop. After one is refused, no more are started. */
export async function consult(run: Run, request: Consult, loop: Loop): Promise<Decision | undefined> {
  const { world, call: parent } = run;
  const route =
    (request.route === undefined ? undefined : world.routeNamed(request.route, parent)) ?? parent.route;
  const results: Consulted[] = [];
  let refused: Consulted | undefined;

  const serveChild = async (body: Body): Promise<Consulted> => {
    const child = { ...parent, parent, route, stream: false, startedAt: world.clock() };
    const sink = new MemorySink();
    const activity = {
      cancel: (callerLeft: boolean) => sink.running?.stop(callerLeft ? undefined : CALLED_OFF),
    };
    run.track(activity);
    const report = await loop(world, { ...child, body: body.with({ model: route.name }) }, sink);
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
  run.now = world.clock();
  return run.stopped ? undefined : request.next(results, run);
}
