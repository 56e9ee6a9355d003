import { randomUUID } from 'node:crypto';
import type { Entry, Shelf } from './format.js';

const CLOCK_SLACK_MS = 5;

/** This replica's place in the fleet, as the last round left it. */
export class Link {
  readonly id = randomUUID();
  /** The other live replicas: none while Redis is away. Replaced when it changes, never edited. */
  peers: ReadonlySet<string> = new Set();
  /** Whether there is anyone to agree with. If not, the replica decides from what it knows. */
  isShared = false;
  /** Redis's clock less ours. */
  offset = 0;

  constructor(
    readonly clock: () => number,
    /** Asks for a round now, here and at the other replicas. */
    readonly hurry: () => void,
  ) {}

  /** The offset moves only when a round trip proves it wrong, so a slow reply does not shake it. */
  setClock(redisTime: number, sentAt: number, receivedAt: number): void {
    const least = redisTime - receivedAt;
    const most = redisTime - sentAt;
    if (this.offset >= least - CLOCK_SLACK_MS && this.offset <= most + CLOCK_SLACK_MS) return;
    this.offset = Math.round((least + most) / 2);
  }
}

/** Keeps one shelf in step with this replica's memory. */
export interface Part {
  readonly shelf: Shelf;
  /** What is yet to be written. The reader may stop early, and get the rest next time. */
  outgoing(): Iterable<Entry>;
  /** Takes the body of an entry. Throws if it is malformed. */
  hear(body: unknown): void;
  /** All that was outgoing is written, and all that was written before it has been heard. */
  confirm?(): void;
  /** Redis may have lost anything. */
  repost(): void;
}
