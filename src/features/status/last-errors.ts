import { LRUCache } from 'lru-cache';
import { type Attempt, blamesKey, cooldownId, type Failure, isMisfit, isMistake } from '../../core/index.js';
import { shownMessage } from '../request-history.js';
import type { Cause } from './shape.js';

const MAX_KEPT = 2000;

export interface LastError extends Cause {
  at: number;
  inARow: number;
}

/** The latest failure of each key, and of each target since its last success. The state keeps only reasons. */
export class LastErrors {
  /** By breaker key. */
  readonly ofTargets = new LRUCache<string, LastError>({ max: MAX_KEPT });
  /** By the id of the key's cooldown for all models. */
  readonly ofKeys = new LRUCache<string, LastError>({ max: MAX_KEPT });

  failed(attempt: Attempt, failure: Failure, at: number): void {
    const { target, key } = attempt;
    const { reason, injected = false, staleSocket } = failure;
    const isCallersName = reason === 'model_not_found' && target.label !== target.model;
    if (isMistake(reason) || isMisfit(reason) || isCallersName || staleSocket) return;

    const [lastErrors, id] = blamesKey(reason)
      ? [this.ofKeys, cooldownId(target.provider, key)]
      : [this.ofTargets, target.breakerKey];
    const earlier = lastErrors.get(id);
    const isAlike = earlier?.reason === reason && earlier.injected === injected;
    const inARow = (earlier?.inARow ?? 0) + 1;
    lastErrors.set(id, {
      reason,
      message: shownMessage(attempt) ?? (isAlike ? earlier.message : null),
      injected,
      at,
      inARow,
    });
  }

  succeeded({ target }: Attempt): void {
    this.ofTargets.delete(target.breakerKey);
  }
}

/** Adds to a shared fact's reason the provider's message, if this process saw a failure with that reason. */
export function causeOf(reason: string, seen: Cause | undefined): Cause {
  const { message = null, injected = false } = seen?.reason === reason ? seen : {};
  return { reason, message, injected };
}
