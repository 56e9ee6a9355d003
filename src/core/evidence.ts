// Whose requests a target or a key has failed, and whom it has served. policies/evidence/rule.ts weighs it.
import type { Call } from './call.js';
import { callerOf } from './client.js';
import { digest } from './digest.js';
import { callerId } from './lessons.js';
import type { Reason } from './outcomes.js';

/** Failed attempts in a row. */
export interface Streak {
  readonly attempts: number;
  /** The failures that count: one for each request, however often it was tried. */
  readonly count: number;
  /** Of the latest. */
  readonly reason: Reason;
  readonly at: number;
}

/** The evidence on one subject, which is a target's `breakerKey` or a key's `cooldownId`. It stays in one process. */
export interface Testimony {
  /** The failures since the last answer to anyone. */
  readonly streak: Streak | undefined;
  /** The caller that they came from, if they came from one. */
  readonly soleCaller: string | undefined;
  /** The failures since the last answer to this caller. */
  streakOf(caller: string): Streak | undefined;
  /** When another caller than this one was last answered. */
  otherServedAt(caller: string): number;
  /** When the newest of the answered attempts began. */
  readonly provenAt: number;
}

interface About {
  readonly subject: string;
  /** As `callerOf` gives it. */
  readonly caller: string;
  readonly at: number;
}

export type EvidenceEvent =
  | (About & { kind: 'answered'; startedAt: number })
  | (About & { kind: 'failed'; reason: Reason; counts: boolean })
  /** A caller that was being kept away has sent its one trial. */
  | (About & { kind: 'trial-began' });

/** Whom a cooldown, a breaker or a degradation holds back. With neither field, it holds back everyone. */
export interface Reach {
  /** The `callerId` of the one caller whose requests it rests on. */
  readonly onlyCaller?: string;
  /** The `requestId` of the one request that it rests on. */
  readonly onlyRequest?: string;
}

export function reaches({ onlyCaller, onlyRequest }: Reach, call: Call): boolean {
  if (onlyRequest) return onlyRequest === requestId(call);
  return !onlyCaller || onlyCaller === callerId(call);
}

export interface TargetFailure {
  readonly reason: Reason;
  /** The caller saw the answer break off, or gave up waiting for it. */
  readonly broke: boolean;
}

/** What became of a request that its caller may send again. */
export interface FailedRequest {
  /** The last failure at each target, by its `breakerKey`. */
  readonly failures: ReadonlyMap<string, TargetFailure>;
  /** It had all its tries, and no target answered. */
  readonly failedEverywhere: boolean;
}

/** The same for a request and for its caller's repeats of it. It hashes, so ask only once something has failed. */
export function requestId(call: Call): string {
  const { endpoint, model, headers, body } = call;
  // A form's files are not in its body, so only its length can tell them apart.
  const kind = `${endpoint.name} ${endpoint.operation} ${headers['content-length']}`;
  return digest(callerOf(call), kind, model, body.excerpt);
}
