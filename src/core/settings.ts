import type { Reason } from './outcomes.js';

/** What a drill can do to a reply that does come. */
export const SPOILS = ['cut', 'slow', 'trickle'] as const;

export interface Chaos {
  /** The share of attempts to spoil, from 0 to 1. */
  readonly rate: number;
  readonly faults: readonly (Reason | (typeof SPOILS)[number])[];
}

export interface Timeouts {
  connectMs: number;
  firstTokenMs: number;
  /** The config set `first_token` itself, so the last ready target is not spared. */
  firstTokenIsStrict: boolean;
  idleMs: number;
  responseMs: number;
  totalMs: number;
}

/** What counts as slow. One that is not stated is learned. */
export interface SlowThresholds {
  readonly firstTokenMs?: number;
  readonly tokensPerSecond?: number;
}

/** How one target is tried. */
export interface TargetSettings {
  readonly chaos?: Chaos;
  /** Set where they differ from its route's. Here `totalMs` bounds one attempt. */
  readonly timeouts?: Timeouts;
  /** Absent if it is never to be degraded. */
  readonly slow?: SlowThresholds;
}

export interface SemanticSettings {
  /** The route that embeds questions. */
  readonly route: string;
  /** The least similarity at which an earlier question is a candidate. */
  readonly threshold: number;
  /** The route that checks a candidate. Without one, the request's own route does. */
  readonly judge?: string;
  /** How long the check may take, in milliseconds. */
  readonly timeout?: number;
}

export interface CacheSettings {
  readonly ttlMs: number;
  /** How long past `ttlMs` an answer may stand in when every target has failed; 0 for never. */
  readonly staleIfErrorMs: number;
  readonly semantic: SemanticSettings | undefined;
}

export interface RouteSettings {
  readonly retry: { attempts: number; baseDelayMs: number; maxWaitMs: number; patienceMs: number };
  readonly timeouts: Timeouts;
  readonly breaker: { failures: number; cooldownMs: number };
  /** 0 turns heartbeats off. */
  readonly heartbeatMs: number;
  /** Replaces the reasons that move a request to the next target. */
  readonly fallbackOn: readonly Reason[] | undefined;
  readonly checkAnswers: boolean;
  readonly repairParams: boolean;
  /** 0 is off. */
  readonly continuation: number;
  /** `true` holds each tool call until it is whole, `text` holds nothing, and `whole` holds the entire answer. */
  readonly resume: boolean | 'text' | 'whole';
  /** How long Responses items are kept for later requests to refer to. */
  readonly storeMs: number | undefined;
  readonly compression: 'extractive' | 'summary' | 'auto' | undefined;
  readonly summaryRoute: string | undefined;
  readonly reasoning: 'field' | undefined;
  readonly repairToolCalls: boolean;
  readonly hedgeMs: number | undefined;
  /** A call is raced once it is far past its target's usual. */
  readonly hedgesWhenSlow?: boolean;
  /** How long a request that every target has failed is held for one to return. */
  readonly waitOutMs?: number;
  /** How long a conversation that was moved to a fallback may be idle, and still stay there. 0 is off. */
  readonly stayMs: number;
  /** A target or a key that has not served for this long is probed. */
  readonly probeIdleMs?: number;
  readonly cache: CacheSettings | undefined;
}
