import { endpointNamed } from '../../../providers/index.js';
import { Body, type Call, type EndedRequest, type JsonObject, type Route } from '../../core/index.js';
import { MemorySink, type WholeFrame } from '../../engine/sink.js';
import type { FeatureHost } from '../feature.js';
import type { SingleFlight } from './single-flight.js';

interface HelperRequest {
  readonly endpoint: 'chat' | 'embeddings';
  readonly route: Route;
  readonly fields: JsonObject;
  /** After this long the request is cancelled, which counts against no target's health. */
  readonly cancelAfterMs?: number;
  /** After this long the request fails, and its target is blamed for a timeout. */
  readonly failAfterMs?: number;
}

/** Makes the requests that one semantic lookup needs. They are the caller's own, so its client pays for them. */
export class HelperRequests {
  readonly reports: EndedRequest[] = [];

  constructor(
    private readonly host: FeatureHost,
    readonly parent: Call,
    private readonly flight: SingleFlight,
  ) {}

  /** No caller waits for the lookup any more. */
  get isAbandoned(): boolean {
    return this.flight.isAbandoned;
  }

  /** The answer, or undefined if there was none. */
  async send(request: HelperRequest): Promise<WholeFrame | undefined> {
    const { host, parent } = this;
    const { endpoint, route, fields, cancelAfterMs, failAfterMs = Number.POSITIVE_INFINITY } = request;
    if (this.isAbandoned) return undefined;
    const startedAt = host.clock();
    const child: Call = {
      ...parent,
      parent,
      endpoint: endpointNamed(endpoint).endpoint,
      route: impatient(route),
      body: Body.of({ model: route.name, ...fields }),
      stream: false,
      startedAt,
      deadline: Math.min(parent.deadline, startedAt + failAfterMs),
    };
    const sink = new MemorySink();
    this.flight.cancel = (refusal) => sink.running?.stop(refusal);
    const timer =
      cancelAfterMs === undefined ? undefined : setTimeout(() => sink.running?.stop(), cancelAfterMs);
    this.reports.push(await host.serve(child, sink));
    clearTimeout(timer);
    return sink.whole;
  }
}

/** The caller is waiting, and a miss costs less than a retry or a rescue. */
function impatient(route: Route): Route {
  return {
    ...route,
    retry: { ...route.retry, attempts: 1, maxWaitMs: 0, patienceMs: 0 },
    waitOutMs: undefined,
    hedgeMs: undefined,
    hedgesWhenSlow: false,
    continuation: 0,
    compression: undefined,
    // Some models refuse a temperature, or know the output limit by another name.
    repairParams: true,
  };
}
