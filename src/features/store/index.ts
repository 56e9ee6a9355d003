import { type Call, type EndedRequest, type ErrorResponse, outcomeOf, reportOf } from '../../core/index.js';
import { errorResponseFor } from '../../engine/loop.js';
import type { Serve, Sink } from '../../engine/sink.js';
import type { Feature, FeatureHost } from '../feature.js';
import { entriesOf, recall } from './history.js';
import { HoldingSink } from './hold.js';
import { Store, StoreUnavailable } from './store.js';
import { WatchingSink } from './watch.js';

const UNAVAILABLE: ErrorResponse = {
  status: 503,
  code: 'store_unavailable',
  message:
    'This request refers to an earlier response, and Redis, which may hold it, does not answer. Try again.',
  retryAfterMs: 1000,
};

/**
 * Keeps Responses items, and puts them in place of a request's references. The provider that made them gets them
 * in full too, because its own copy of an answer that was resumed or repaired is not what the caller had.
 */
export function store(host: FeatureHost): Feature {
  const stored = new Store(host);

  async function serve(call: Call, sink: Sink, next: Serve): Promise<EndedRequest> {
    try {
      const { history, expanded } = await recall(stored, call, host.config.limits.maxBody);
      const edits = expanded && { previous_response_id: history.previous, input: expanded };
      const whole = edits ? { ...call, body: call.body.with(edits) } : call;
      // A provider's `conversation` has turns that never pass through here.
      if (call.body.get('store') === false || call.body.get('conversation')) return next(whole, sink);
      const holding = new HoldingSink(sink);
      const watching = new WatchingSink(holding, (response) =>
        holding.holdUntil(stored.keep(call, entriesOf(history, response))),
      );
      return next(whole, watching).then(async (report) => {
        await holding.released?.catch((error) => host.crashed(error));
        return report;
      });
    } catch (error) {
      const refusal = error instanceof StoreUnavailable ? UNAVAILABLE : errorResponseFor(error, host);
      sink.refuse(refusal);
      return reportOf(call, host.clock(), outcomeOf(refusal), refusal);
    }
  }

  return {
    stage: (next) => (call, sink) =>
      call.route.storeMs && call.endpoint.name === 'responses' ? serve(call, sink, next) : next(call, sink),
    reloaded: () => stored.resize(),
    close: () => stored.close(),
  };
}
