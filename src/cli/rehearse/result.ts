// What a rehearsal finds. `--json` prints these, less each `words`.
import type { DialectName, Reason } from '../../core/index.js';

export type Ability = 'stream' | 'tools' | 'reasoning' | 'image' | 'schema' | 'cache' | 'resume';

/**
 * `absent` is a right answer without something that a caller can do without, such as a cache hit. `failed` shows that
 * the target lacks the ability. `error` leaves that open, as an outage does.
 */
export type Status = 'ok' | 'absent' | 'failed' | 'error' | 'ruled_out' | 'not_tried' | 'over_budget';

export interface Outcome {
  readonly status: Status;
  readonly fault?: 'provider' | 'model' | 'proxy';
  readonly problem?: string;
  readonly advice?: string;
  readonly reason?: Reason;
  readonly http_status?: number;
  /** What the provider or its model said. It is the only text here that is not the proxy's own. */
  readonly words?: string;
  readonly speed?: { readonly first_token_ms: number; readonly tokens_per_second: number | undefined };
}

/** How one task went from one dialect. */
export interface Result extends Outcome {
  readonly ability: Ability;
  readonly dialect: DialectName;
  /** The dialect that the target was asked in. */
  readonly asked_in?: DialectName;
  readonly ms?: number;
  /** What the proxy had to do to get the answer, in words. */
  readonly needed?: readonly string[];
  /** The parts of the plain form that the target needs, by name. */
  readonly simplifications?: readonly string[];
}

/** How one target of one route did. */
export interface Review {
  readonly route: string;
  readonly target: string;
  readonly is_primary: boolean;
  /** Undefined if it was not tried, or not to the end. */
  readonly can_stand_in: boolean | undefined;
  /** The abilities that keep it from standing in. */
  readonly gaps: readonly Ability[];
  /** Why it was not tried, or what the config shows to be amiss. */
  readonly note: string | undefined;
  readonly results: readonly Result[];
}
