import {
  allAttempts,
  type Call,
  type Client,
  type ErrorResponse,
  type Report,
  reportOf,
} from '../../core/index.js';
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

  /** Says which of its limits a client is at, given the tokens that its request is counted as. */
  function overLimit({ name, rpm, tpm }: Client, tokens: number, now: number): ErrorResponse {
    const limiter = limiterOf(name);
    const isRpm = tokens === 0 || (rpm !== undefined && !limiter.hasRoom({ rpm }, 0, now));
    const limit = isRpm ? `${rpm} requests a minute (rpm)` : `${tpm} tokens a minute (tpm)`;
    const waitMs = limiter.waitMs({ rpm, tpm: tokens > 0 ? tpm : undefined }, tokens, now);
    const retryAfterMs = Math.min(MAX_WAIT_MS, Math.max(1, waitMs));
    const message = `The client "${name}" is at its limit of ${limit}. Try again in ${Math.ceil(retryAfterMs / 1000)} s.`;
    return { status: 429, code: 'client_rate_limit', message, retryAfterMs };
  }

  return {
    // A request's size is not known yet, so this refuses only a client that has no room even for one token.
    screen(client, { billing }) {
      const { name, rpm } = client;
      const tpm = billing === 'free' ? undefined : client.tpm;
      if (rpm === undefined && tpm === undefined) return undefined;
      const tokens = tpm === undefined ? 0 : 1;
      const now = clock();
      return limiterOf(name).hasRoom({ rpm, tpm }, tokens, now) ? undefined : overLimit(client, tokens, now);
    },
    stage: (next) => (call, sink) => {
      const { name, rpm, tpm } = call.client;
      if (rpm === undefined && tpm === undefined) return next(call, sink);
      const tokens = tpm === undefined ? 0 : tokensExpected(call);
      const limits = { rpm, tpm: tokens > 0 ? tpm : undefined };
      const limiter = limiterOf(name);
      const now = call.startedAt;
      const proceed = (reservation: Reservation | undefined) => {
        if (!reservation) return refuse(call, sink, overLimit(call.client, tokens, now));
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

async function refuse(call: Call, sink: Sink, error: ErrorResponse): Promise<Report> {
  sink.refuse(error);
  return reportOf(call, call.startedAt, 'client_error', error);
}
