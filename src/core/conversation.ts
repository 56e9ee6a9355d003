// Where a conversation's last turn was answered. Its prompt is cached there.
import type { Call } from './call.js';

export interface Whereabouts {
  /** The target's `id`, and the key's `fingerprint`. */
  readonly target: string;
  readonly key: string;
  /** Until then, that target goes ahead of all the others. It is 0 if the conversation has not been moved. */
  readonly staysUntil: number;
}

/** A turn of a conversation is being answered. The call's body must not have been released. */
export interface TurnServed extends Whereabouts {
  readonly kind: 'turn-served';
  readonly call: Call;
  /** It is forgotten then. */
  readonly until: number;
}
