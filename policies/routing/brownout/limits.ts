// Where slow begins.
import type { Attempt, Baseline, PolicyContext, Sample, Target } from '../../../src/core/index.js';

const FACTOR = 3;
const OVER_TAIL = 1.25;
/** What a measure must exceed its usual by, however quick that is. Models pause to think, or to write a tool call. */
const SLACK = { waitMs: 2000, msPerToken: 5, longestPauseMs: 10_000 };

/** The value beyond which a measure is far worse than usual. */
export function limitOf({ median, high }: Baseline, measure: keyof typeof SLACK): number {
  return Math.max(FACTOR * median[measure], median[measure] + SLACK[measure], OVER_TAIL * high[measure]);
}

export const baselineOf = ({ state, now }: PolicyContext, { target, workload }: Attempt) =>
  state.performances.baseline(target, workload, now);

/** How long a call may wait before it is slow. A stated `first_token` does not bound JSON, whose length is unknown. */
export function waitLimit(
  { call }: PolicyContext,
  { slow }: Target,
  baseline: Baseline | undefined,
): number | undefined {
  return (call.stream ? slow?.firstTokenMs : undefined) ?? (baseline && limitOf(baseline, 'waitMs'));
}

export function paceLimit({ slow }: Target, baseline: Baseline | undefined): number | undefined {
  return slow?.tokensPerSecond ? 1000 / slow.tokensPerSecond : baseline && limitOf(baseline, 'msPerToken');
}

/** The pace that is assumed of a JSON answer where only `first_token` is stated. */
const SLOWEST_TOKENS_PER_SECOND = 10;

/** How long a JSON answer of this length may take. */
export function replyLimit(
  { slow }: Target,
  baseline: Baseline | undefined,
  tokens: Sample['tokens'],
): number | undefined {
  if (slow?.firstTokenMs)
    return slow.firstTokenMs + (1000 * tokens) / (slow.tokensPerSecond ?? SLOWEST_TOKENS_PER_SECOND);
  if (!baseline) return undefined;
  const { waitMs, tokens: usualTokens } = baseline.median;
  return Math.max(limitOf(baseline, 'waitMs'), (FACTOR * waitMs * tokens) / Math.max(1, usualTokens));
}
