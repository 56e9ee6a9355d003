import type { Config, Progress, Route } from '../../core/index.js';
import type { State } from '../../state/state.js';
import { nextInLine } from '../status/page/reading.js';
import { Activity, isForModel } from './activity.js';
import { providersOf } from './keys.js';
import type { Moment } from './moment.js';
import type { RouteTarget } from './patterns.js';
import { statusOfRoute, suspectsOf } from './routes.js';
import type { ProviderStatus, RouteStatus } from './shape.js';
import { awaitedBy, waitOf } from './waiting.js';

interface Host {
  readonly config: Config;
  readonly state: State;
  readonly clock: () => number;
  running(): Progress[];
}

/** The routes that some caller can reach. Each provider has one named `direct`, for `provider/model`. */
export function servedRoutes({ routes, directRoutes, clients }: Config): Route[] {
  const allowsDirect = clients.length === 0 || clients.some(({ direct }) => direct);
  return [...routes.values(), ...(allowsDirect ? directRoutes.values() : [])];
}

/**
 * The one account of each target's health. The status page, `understudy status`, the metrics, the notifications
 * and the log all read it, so they cannot disagree.
 */
export class Health {
  readonly activity = new Activity();

  constructor(private readonly host: Host) {}

  /** The status of each of these routes, in order. */
  routes(routes: readonly Route[] = servedRoutes(this.host.config)): RouteStatus[] {
    const waiting = this.catchUp();
    const moment = this.moment();
    const suspects = suspectsOf(moment);
    return routes.map((route) => statusOfRoute(route, waiting.get(nameOf(route)) ?? [], suspects, moment));
  }

  route(route: Route): RouteStatus {
    return this.routes([route])[0] as RouteStatus;
  }

  providers(): ProviderStatus[] {
    return providersOf(this.moment());
  }

  /** The id of the config's target that would take this one's requests. A request may still skip it for what it asks. */
  standIn({ route, target }: RouteTarget): string | undefined {
    const next = nextInLine(this.route(route), target.id);
    return next?.via ?? next?.id;
  }

  private moment(): Moment {
    const { config, state, clock } = this.host;
    return { config, state, activity: this.activity, answerTimes: this.activity.answerTimes(), now: clock() };
  }

  /**
   * An observer hears of a request only when it ends, and a stream may run for minutes. This notes what the running
   * requests show so far, and returns those that are waiting, by route.
   */
  private catchUp(): Map<string, Progress[]> {
    const { activity } = this;
    const now = this.host.clock();
    const waiting = new Map<string, Progress[]>();
    for (const request of this.host.running()) {
      const { call, serving } = request;
      if (!isForModel(call)) continue;
      if (serving && serving.endedAt === undefined) activity.served(request, serving, serving.heardAt);
      if (waitOf(request, now) === undefined) continue;
      const route = activity.ofRoute(call.route);
      const awaited = awaitedBy(request);
      route.requestedAt = now;
      if (awaited) route.needed(awaited, now);
      if (!waiting.get(nameOf(call.route))?.push(request)) waiting.set(nameOf(call.route), [request]);
    }
    return waiting;
  }
}

/** Tells apart the routes that share the name `direct`. */
const nameOf = ({ name, targets }: Route) => `${name} ${targets[0]?.provider.name}`;
