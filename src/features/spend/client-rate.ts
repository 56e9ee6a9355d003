import { type Call, type ErrorResponse, type Report, reportOf } from '../../core/index.js';
import type { Sink } from '../../engine/sink.js';
import { Limiter, type Reservation } from '../../state/limiter.js';
import type { Feature, FeatureHost } from '../feature.js';

// OpenAI's SDKs ignore a longer `retry-after`, and try again at once.
const MAX_WAIT_MS = 60_000;

/** Holds each client to its `rpm`. */
export function clientRate({ state, clock }: FeatureHost): Feature {
  const limiters = new Map<string, Limiter>();

  function limiterOf(name: string): Limiter {
    let limiter = limiters.get(name);
    if (!limiter) {
      limiter = new Limiter(clock, state.coordinator.limit?.(`client ${name}`));
      limiters.set(name, limiter);
    }
    return limiter;
  }

  return {
    stage: (next) => (call, sink) => {
      const { name, rpm } = call.client;
      if (rpm === undefined) return next(call, sink);
      const limits = { rpm };
      const limiter = limiterOf(name);
      const now = call.startedAt;
      const proceed = (reservation: Reservation | undefined) => {
        if (!reservation) return refuse(call, sink, limiter.waitMs(limits, 0, now));
        // A request counts from its start, and holds nothing while it runs.
        reservation.release(0);
        return next(call, sink);
      };
      const reserved = limiter.hasRoom(limits, 0, now) ? limiter.reserve(limits, 0, now) : undefined;
      return reserved instanceof Promise ? reserved.then(proceed) : proceed(reserved);
    },
  };
}

async function refuse(call: Call, sink: Sink, waitMs: number): Promise<Report> {
  const { name, rpm } = call.client;
  const retryAfterMs = Math.min(MAX_WAIT_MS, Math.max(1, waitMs));
  const message = `The client "${name}" is at its limit of ${rpm} requests a minute (rpm). Try again in ${Math.ceil(retryAfterMs / 1000)} s.`;
  const error: ErrorResponse = { status: 429, code: 'client_rate_limit', message, retryAfterMs };
  sink.refuse(error);
  return reportOf(call, call.startedAt, 'client_error', error);
}
