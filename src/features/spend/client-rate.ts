import { allAttempts, type Call, type ErrorResponse, type Report, reportOf } from '../../core/index.js';
import type { Sink } from '../../engine/sink.js';
import { Limiter, type Reservation } from '../../state/limiter.js';
import type { Feature, FeatureHost } from '../feature.js';

// OpenAI's SDKs ignore a longer `retry-after`, and try again at once.
const MAX_WAIT_MS = 60_000;
// Agents allow tens of thousands of output tokens on every turn, and reserving them all would exceed most limits.
const MAX_ANSWER_RESERVED = 1000;

/** Holds each client to its `rpm` and `tpm`. */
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
      const { name, rpm, tpm } = call.client;
      if (rpm === undefined && tpm === undefined) return next(call, sink);
      const tokens = tpm === undefined ? 0 : tokensExpected(call);
      const limits = { rpm, tpm: tokens > 0 ? tpm : undefined };
      const limiter = limiterOf(name);
      const now = call.startedAt;
      const proceed = (reservation: Reservation | undefined) => {
        if (!reservation) {
          const isRpm = rpm !== undefined && !limiter.hasRoom({ rpm }, 0, now);
          const limit =
            isRpm || tokens === 0 ? `${rpm} requests a minute (rpm)` : `${tpm} tokens a minute (tpm)`;
          return refuse(call, sink, limit, limiter.waitMs(limits, tokens, now));
        }
        if (tokens === 0) {
          reservation.release(0);
          return next(call, sink);
        }
        return next(call, sink).then((report) => {
          reservation.release(tokensUsed(report));
          return report;
        });
      };
      const reserved = limiter.hasRoom(limits, tokens, now)
        ? limiter.reserve(limits, tokens, now)
        : undefined;
      return reserved instanceof Promise ? reserved.then(proceed) : proceed(reserved);
    },
  };
}

function tokensExpected({ endpoint, body }: Call): number {
  if (endpoint.billing === 'free') return 0;
  const { maxTokens = 0 } = endpoint.summary(body);
  return body.roughTokens + Math.min(Math.max(0, Math.ceil(maxTokens)), MAX_ANSWER_RESERVED);
}

const tokensUsed = (report: Report): number =>
  allAttempts(report).reduce((sum, { usage }) => sum + (usage ? usage.prompt + usage.completion : 0), 0);

async function refuse(call: Call, sink: Sink, limit: string, waitMs: number): Promise<Report> {
  const retryAfterMs = Math.min(MAX_WAIT_MS, Math.max(1, waitMs));
  const message = `The client "${call.client.name}" is at its limit of ${limit}. Try again in ${Math.ceil(retryAfterMs / 1000)} s.`;
  const error: ErrorResponse = { status: 429, code: 'client_rate_limit', message, retryAfterMs };
  sink.refuse(error);
  return reportOf(call, call.startedAt, 'client_error', error);
}
