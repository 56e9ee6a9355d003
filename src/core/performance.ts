// How a target usually performs, and the evidence that it no longer does.
import type { Attempt, Call } from './call.js';
import type { Body } from './json/body.js';
import type { Target } from './route.js';

export const SYMPTOMS = ['first_token', 'tokens_per_second', 'failures'] as const;
export type Symptom = (typeof SYMPTOMS)[number];

/** The measures of one whole answer. */
export interface Sample {
  /** Until the first token, or for JSON the whole reply. */
  readonly waitMs: number;
  readonly msPerToken: number;
  readonly longestPauseMs: number;
  readonly tokens: number;
}

/** The median and the 90th percentile of each measure. */
export interface Baseline {
  readonly median: Sample;
  readonly high: Sample;
}

/** A CUSUM test for one symptom. A run begins with a bad call, and lasts until the score is back at 0. */
export interface Evidence {
  readonly score: number;
  /** When the run began, and its calls. */
  readonly since: number;
  readonly bad: number;
  readonly total: number;
  /** Of its latest bad calls, in the symptom's unit. `usual` is 0 where nothing is known. */
  readonly usual: number;
  readonly current: number;
  /** The caller that it came from, if it came from one. */
  readonly soleCaller: string | undefined;
  holds(attempt: Attempt): boolean;
}

/** How a target has performed in this process. */
export interface Performance {
  readonly evidence: Readonly<Record<Symptom, Evidence>>;
  /** There is some evidence against it. While there is none, a good call changes nothing. */
  readonly isSuspect: boolean;
  /** Its attempts under way. */
  readonly running: number;
  /** When it last gave a first token. */
  readonly answeredAt: number;
  readonly usualFailureShare: number;
}

/** What one attempt says about one symptom. A positive `weight` is against the target. */
export interface Observation {
  readonly kind: 'observed';
  readonly attempt: Attempt;
  readonly symptom: Symptom;
  readonly weight: number;
  /** As `callerOf` gives it. */
  readonly caller: string;
  readonly at: number;
  readonly usual?: number;
  readonly current?: number;
}

export type PerformanceEvent =
  | Observation
  | { kind: 'attempt-began'; attempt: Attempt; at: number }
  /** `isExplained` says that the answer was slow only because it was long. */
  | { kind: 'attempt-ended'; attempt: Attempt; at: number; isFailure: boolean; isExplained: boolean };

export interface PerformanceView {
  of(target: Target): Performance;
  /** Undefined until enough calls of this kind have ended. */
  baseline(target: Target, workload: string, now: number): Baseline | undefined;
}

/** The score that a degraded target starts from, and has to work off. */
export const DEGRADED_SCORE = 12;

/** 0 up to `first`, and one more for each factor of four beyond it. */
const sizeClass = (size: number, first: number) =>
  size <= first ? 0 : Math.ceil(Math.log2(size / first) / 2);

/** Names the kind of call, by what makes one slow by nature. Only calls of one kind are compared. */
export function workloadOf({ endpoint, stream }: Call, body: Body): string {
  const { dialect, name, operation = '' } = endpoint;
  const maxTokens = stream || !dialect ? undefined : endpoint.summary(body).maxTokens;
  const answer = stream ? 'stream' : maxTokens && sizeClass(maxTokens, 256);
  return `${dialect ? dialect.effort(body) : name}${operation} ${sizeClass(body.roughTokens, 2000)} ${answer}`;
}

/** An effort as a short word. A budget of tokens goes by its size. */
export function effortOf(setting: unknown): string {
  if (typeof setting === 'number') return String(sizeClass(setting, 1024));
  return typeof setting === 'string' || typeof setting === 'boolean' ? String(setting).slice(0, 16) : '';
}
