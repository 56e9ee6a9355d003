import type { Reason } from './failure.js';

export interface Chaos {
  /** The share of attempts to spoil, from 0 to 1. */
  readonly rate: number;
  readonly faults: readonly (Reason | 'cut')[];
}

/** How one target is tried. */
export interface TargetSettings {
  readonly chaos?: Chaos;
}

export interface CacheSettings {
  readonly ttlMs: number;
  /** How long past `ttlMs` an answer may stand in when every target has failed; 0 for never. */
  readonly staleIfErrorMs: number;
  readonly semantic: { readonly route: string; readonly threshold: number } | undefined;
}

export interface RouteSettings {
  readonly retry: { attempts: number; baseDelayMs: number; maxWaitMs: number; patienceMs: number };
  readonly timeouts: {
    connectMs: number;
    firstTokenMs: number;
    /** The config set `first_token` itself, so the last ready target is not spared. */
    firstTokenIsStrict: boolean;
    idleMs: number;
    responseMs: number;
    totalMs: number;
  };
  readonly breaker: { failures: number; cooldownMs: number };
  /** 0 turns heartbeats off. */
  readonly heartbeatMs: number;
  /** Replaces the reasons that move a request to the next target. */
  readonly fallbackOn: readonly Reason[] | undefined;
  readonly repairParams: boolean;
  /** 0 is off. */
  readonly continuation: number;
  readonly resume: boolean;
  /** Each tool call is held until it is whole, so that a cut inside one can be resumed too. */
  readonly resumeHoldsCalls: boolean;
  /** How long Responses items are kept for later requests to refer to. */
  readonly storeMs: number | undefined;
  readonly compression: 'extractive' | 'summary' | 'auto' | undefined;
  readonly summaryRoute: string | undefined;
  readonly reasoning: 'field' | undefined;
  readonly repairToolCalls: boolean;
  readonly hedgeMs: number | undefined;
  readonly cache: CacheSettings | undefined;
}
