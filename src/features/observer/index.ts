import type { Observer as EngineObserver } from '../../engine/observer.js';
import type { FeatureHost } from '../feature.js';
import { MAX_ID_LENGTH } from '../request-history.js';
import { named, plainAttempt, plainCall, plainError, plainRefusal, plainReport } from './report.js';
import type { Observer } from './types.js';

/** Tells the embedding program's observer what the engine does. A copy is made only for a callback that it has. */
export function tellObserver(observer: Observer, log: FeatureHost['log']): EngineObserver {
  // Being async, this catches both a callback that throws and one that rejects.
  const guarded = async (callback: () => unknown) => {
    try {
      await callback();
    } catch (err) {
      log.error({ err }, 'the observer failed');
    }
  };
  return {
    attemptEnded: (call, attempt) =>
      guarded(() => observer.attemptEnded?.(plainCall(call), plainAttempt(attempt))),
    requestEnded: (record) => guarded(() => observer.requestEnded?.(plainReport(record))),
    turnedAway: (id, refusal, { path, model, client } = {}) =>
      guarded(() =>
        observer.turnedAway?.(id, plainRefusal(refusal), {
          path: path?.slice(0, MAX_ID_LENGTH),
          model: model?.slice(0, MAX_ID_LENGTH),
          client: client && named(client),
        }),
      ),
    leftQueue: (provider, waitedMs) => guarded(() => observer.leftQueue?.(named(provider), waitedMs)),
    crashed: (error) => guarded(() => observer.crashed?.(plainError(error))),
  };
}
