import { setTimeout as sleep } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import type { Fact, RecorderSettings } from '../core/index.js';
import { FACT_KINDS } from '../features/fleet/fact-format.js';
import { appendLines } from '../features/recorder/files.js';
import { Facts, outranks } from '../state/facts.js';
import { type Metric, mergeMetrics } from './metrics.js';
import type { PrimaryMethods } from './protocol.js';
import type { Slot } from './slot.js';

const MAX_CLAIMS = 100_000;
const ANSWER_WITHIN_MS = 3000;

/** What the primary does for its workers, so that they act as one proxy. */
export class Hub {
  /** A worker that starts later begins with these. */
  private readonly facts = new Facts();
  private readonly claims = new LRUCache<string, { holder: Slot; until: number }>({ max: MAX_CLAIMS });
  private recording: Promise<unknown> = Promise.resolve();

  constructor(private readonly slots: readonly Slot[]) {}

  methodsFor(slot: Slot): Omit<PrimaryMethods, 'hello'> {
    return {
      facts: () => FACT_KINDS.flatMap((kind): Fact[] => this.facts.all(kind)),
      publish: (fact) => this.publish(fact, slot),
      claim: (name, lifeMs) => {
        const isFree = !this.holderOf(name);
        this.hold(name, slot, lifeMs);
        return isFree;
      },
      lease: (name, lifeMs) => {
        const isOwn = (this.holderOf(name) ?? slot) === slot;
        if (isOwn) this.hold(name, slot, lifeMs);
        return isOwn;
      },
      poll: (question, args) => this.poll(question, args),
      metrics: () => this.metrics(),
      record: (settings, lines) => this.record(settings, lines),
    };
  }

  /** The answers come in the order of the workers' numbers, whichever worker asked. */
  async poll(question: string, args: unknown[] = []): Promise<unknown[]> {
    return (await Promise.all(this.slots.map((slot) => answerOf(slot, question, args)))).flat();
  }

  private publish(fact: Fact, author: Slot): void {
    const known = this.facts.get(fact.kind, fact.id);
    if (known && !outranks(fact, known)) return;
    this.facts.set(fact);
    for (const slot of this.slots) if (slot !== author) slot.channel?.tell('merge', fact);
  }

  private holderOf(name: string): Slot | undefined {
    const claim = this.claims.get(name);
    return claim && claim.until > performance.now() ? claim.holder : undefined;
  }

  private hold(name: string, holder: Slot, lifeMs: number): void {
    this.claims.set(name, { holder, until: performance.now() + lifeMs });
  }

  /** A worker that does not answer in time is counted as it last stood. */
  private async metrics(): Promise<Metric[]> {
    await Promise.all(
      this.slots.map(async (slot) => {
        for (const latest of await answerOf(slot, 'metrics', [])) slot.metrics.latest = latest as Metric[];
      }),
    );
    return mergeMetrics(this.slots.map(({ metrics }) => metrics.read()));
  }

  private record(settings: RecorderSettings, lines: Buffer[]): ReturnType<PrimaryMethods['record']> {
    const count = lines.length;
    const done = this.recording
      .then(() => appendLines(settings, lines))
      .then(
        () => ({ written: count }),
        ({ message }: Error) => ({ written: count - lines.length, cause: message }),
      );
    this.recording = done;
    return done;
  }
}

/** A list of the worker's one answer, or an empty one if it gives none in time. */
async function answerOf(
  { channel, isListening }: Slot,
  question: string,
  args: unknown[],
): Promise<unknown[]> {
  if (!channel || !isListening) return [];
  const timer = new AbortController();
  const answered = channel.ask('answer', question, args).then((answer) => [answer]);
  return Promise.race([answered, sleep(ANSWER_WITHIN_MS, [], timer)])
    .catch(() => [])
    .finally(() => timer.abort());
}
