import { LRUCache } from 'lru-cache';
import {
  type Attempt,
  type Baseline,
  DEGRADED_SCORE,
  type Degradation,
  type Performance,
  type PerformanceEvent,
  type PerformanceView,
  type Sample,
  SYMPTOMS,
  type Target,
} from '../core/index.js';
import { Cusum } from './cusum.js';
import { Sampler, sampleOf } from './sampler.js';

const MAX_TARGETS = 2000;
const MAX_WORKLOADS = 32;
const MAX_PENDING = 64;
const FAILURE_SMOOTHING = 0.002;

class TargetPerformance implements Performance {
  readonly evidence = { first_token: new Cusum(), tokens_per_second: new Cusum(), failures: new Cusum() };
  readonly samplers = new Map<string, Sampler>();
  running = 0;
  answeredAt = 0;
  usualFailureShare = 0;
  degradedUntil = 0;
  /**
   * Samples taken while the target looks slow. They join the baseline if it proves healthy, and are dropped
   * if it is degraded.
   */
  pending: [Sampler, Sample][] = [];

  get isSuspect(): boolean {
    const { first_token, tokens_per_second, failures } = this.evidence;
    return first_token.score + tokens_per_second.score + failures.score > 0;
  }
}

/** Every target's baselines and evidence. They stay in this process: replicas share only the verdict. */
export class Performances implements PerformanceView {
  private readonly targets = new LRUCache<string, TargetPerformance>({ max: MAX_TARGETS });

  of({ breakerKey }: Pick<Target, 'breakerKey'>): TargetPerformance {
    let performance = this.targets.get(breakerKey);
    if (!performance) {
      performance = new TargetPerformance();
      this.targets.set(breakerKey, performance);
    }
    return performance;
  }

  baseline({ breakerKey }: Target, workload: string, now: number): Baseline | undefined {
    const sampler = this.targets.peek(breakerKey)?.samplers.get(workload);
    return sampler?.isStale(now) ? undefined : sampler?.baseline;
  }

  apply(event: PerformanceEvent): void {
    const { attempt, at } = event;
    const performance = this.of(attempt.target);
    performance.answeredAt = Math.max(performance.answeredAt, attempt.committedAt ?? 0);
    if (event.kind === 'observed') {
      performance.evidence[event.symptom].add(event);
    } else if (event.kind === 'attempt-began') {
      performance.running++;
      if (at >= performance.degradedUntil) samplerOf(performance, attempt, at).offer(attempt, at);
    } else {
      performance.running = Math.max(0, performance.running - 1);
      this.learn(performance, event);
    }
  }

  /** A target has been degraded or has recovered, here or at another replica. */
  judged({ id, isDegraded, symptom, at, until, current }: Degradation): void {
    const performance = this.of({ breakerKey: id });
    const wasDegraded = at < performance.degradedUntil && performance.evidence[symptom].score > 0;
    performance.degradedUntil = isDegraded ? until : 0;
    performance.pending = [];
    if (!isDegraded) for (const other of SYMPTOMS) performance.evidence[other].restart(0, at);
    else if (wasDegraded) performance.evidence[symptom].score = DEGRADED_SCORE;
    else performance.evidence[symptom].restart(DEGRADED_SCORE, at, current);
  }

  private learn(
    performance: TargetPerformance,
    event: Extract<PerformanceEvent, { kind: 'attempt-ended' }>,
  ): void {
    const { attempt, at, isFailure, isExplained } = event;
    const { evidence, pending } = performance;
    const sampler = samplerOf(performance, attempt, at);
    const isSample = sampler.take(attempt);
    if (isExplained) sampler.add(sampleOf(attempt), at);
    if (at < performance.degradedUntil) return;
    if (isFailure || attempt.result === 'ok')
      performance.usualFailureShare +=
        FAILURE_SMOOTHING * (Number(isFailure) - performance.usualFailureShare);
    if (isSample && !isExplained && pending.push([sampler, sampleOf(attempt)]) > MAX_PENDING) pending.shift();
    if (pending.length === 0 || evidence.first_token.score + evidence.tokens_per_second.score > 0) return;
    for (const [owner, sample] of pending.splice(0)) owner.add(sample, at);
  }
}

function samplerOf({ samplers }: TargetPerformance, { workload }: Attempt, now: number): Sampler {
  let sampler = samplers.get(workload);
  if (!sampler || sampler.isStale(now)) {
    // The newest workload is evicted, so that a caller who invents workloads cannot push out the established
    // ones.
    if (!sampler && samplers.size >= MAX_WORKLOADS) samplers.delete([...samplers.keys()].at(-1) as string);
    sampler = new Sampler(now);
    samplers.set(workload, sampler);
  }
  return sampler;
}
