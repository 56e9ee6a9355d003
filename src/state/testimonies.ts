import { LRUCache } from 'lru-cache';
import type { EvidenceEvent, Streak, Testimony } from '../core/index.js';
import { Shares } from './shares.js';

const MAX_SUBJECTS = 10_000;
/** Each caller has one streak at a subject, so it takes this many failing callers to push one out. */
const MAX_CALLERS = 100;
const NEVER = Number.NEGATIVE_INFINITY;

type EventOf<Kind> = Extract<EvidenceEvent, { kind: Kind }>;

class SubjectTestimony implements Testimony {
  streak: Streak | undefined;
  provenAt = NEVER;
  private readonly shares = new Shares();
  /** Each caller's own failures in a row. */
  readonly streaks = new Map<string, Streak>();
  // Of the last two callers to be answered, one is always another than the caller in question.
  private lastCaller: string | undefined;
  private lastServedAt = NEVER;
  private previousCallerServedAt = NEVER;

  get soleCaller(): string | undefined {
    return this.shares.soleCaller;
  }

  streakOf(caller: string): Streak | undefined {
    return this.streaks.get(caller);
  }

  otherServedAt(caller: string): number {
    return caller === this.lastCaller ? this.previousCallerServedAt : this.lastServedAt;
  }

  answered({ caller, at, startedAt }: EventOf<'answered'>): void {
    if (caller !== this.lastCaller) this.previousCallerServedAt = this.lastServedAt;
    this.lastCaller = caller;
    this.lastServedAt = at;
    this.provenAt = Math.max(this.provenAt, startedAt);
    this.streaks.delete(caller);
    if (this.streak) this.endStreak();
  }

  failed(event: EventOf<'failed'>): void {
    const { streaks } = this;
    const { caller } = event;
    this.streak = extended(this.streak, event);
    this.shares.add(caller, 1);
    const own = extended(streaks.get(caller), event);
    streaks.delete(caller);
    if (streaks.set(caller, own).size > MAX_CALLERS) streaks.delete(streaks.keys().next().value as string);
  }

  trialBegan({ caller, at }: EventOf<'trial-began'>): void {
    const own = this.streaks.get(caller);
    if (own) this.streaks.set(caller, { ...own, at });
  }

  /** A verdict has been made or lifted, which uses up the failures that came before it. */
  judged(): void {
    this.endStreak();
    this.streaks.clear();
  }

  private endStreak(): void {
    this.streak = undefined;
    this.shares.clear();
  }
}

function extended(streak: Streak | undefined, { counts, reason, at }: EventOf<'failed'>): Streak {
  return { attempts: (streak?.attempts ?? 0) + 1, count: (streak?.count ?? 0) + Number(counts), reason, at };
}

/** The evidence on every target and key. Replicas share only the verdicts. */
export class Testimonies {
  private readonly bySubject = new LRUCache<string, SubjectTestimony>({ max: MAX_SUBJECTS });

  of(subject: string): SubjectTestimony | undefined {
    return this.bySubject.get(subject);
  }

  apply(event: EvidenceEvent): void {
    let testimony = this.of(event.subject);
    if (!testimony) {
      testimony = new SubjectTestimony();
      this.bySubject.set(event.subject, testimony);
    }
    if (event.kind === 'answered') testimony.answered(event);
    else if (event.kind === 'failed') testimony.failed(event);
    else testimony.trialBegan(event);
  }
}
