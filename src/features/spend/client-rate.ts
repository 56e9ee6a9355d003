import { type Client, type ErrorResponse, reportOf } from '../../core/index.js';
import type { Meter } from '../../state/meter.js';
import type { Feature, FeatureHost } from '../feature.js';

// A meter counts a request until this many whole seconds have begun.
const COUNTED_FOR_S = 61;
// OpenAI's SDKs ignore a longer `retry-after`, and try again at once.
const MAX_WAIT_MS = 60_000;

/** One client's requests in the last minute. */
class Pace {
  /** The seconds in which this process let one in, oldest first. */
  private readonly seconds: number[] = [];

  constructor(private readonly meter: Meter) {}

  admit(rpm: number, now: number): boolean {
    if (!this.meter.fits(1, rpm, now)) return false;
    this.meter.add(1, now);
    const second = Math.floor(now / 1000);
    if (this.seconds.at(-1) !== second && this.seconds.push(second) > COUNTED_FOR_S) this.seconds.shift();
    return true;
  }

  /** Until the oldest request stops counting. If other replicas took them all, the usual gap between two. */
  waitMs(rpm: number, now: number): number {
    const oldest = this.seconds.find((second) => (second + COUNTED_FOR_S) * 1000 > now);
    if (oldest === undefined) return Math.max(1000, 60_000 / rpm);
    return Math.min(MAX_WAIT_MS, (oldest + COUNTED_FOR_S) * 1000 - now);
  }
}

/** Holds each client to its `rpm`. */
export function clientRate(host: FeatureHost): Feature {
  const paces = new Map<string, Pace>();

  function errorResponseFor({ name, rpm }: Client, now: number): ErrorResponse | undefined {
    if (rpm === undefined) return undefined;
    let pace = paces.get(name);
    if (!pace) {
      pace = new Pace(host.state.coordinator.meter(`client:${name}:rpm`));
      paces.set(name, pace);
    }
    if (pace.admit(rpm, now)) return undefined;
    const retryAfterMs = pace.waitMs(rpm, now);
    const message = `The client "${name}" is at its limit of ${rpm} requests a minute (rpm). Try again in ${Math.ceil(retryAfterMs / 1000)} s.`;
    return { status: 429, code: 'client_rate_limit', message, retryAfterMs };
  }

  return {
    stage: (next) => (call, sink) => {
      const refusal = errorResponseFor(call.client, call.startedAt);
      if (!refusal) return next(call, sink);
      sink.refuse(refusal);
      return Promise.resolve(reportOf(call, call.startedAt, 'client_error', refusal));
    },
  };
}
