import { BadRequest, type Call, outcomeOf, type Report, reportOf } from '../../core/index.js';
import { BUG } from '../../engine/loop.js';
import type { Serve, Sink } from '../../engine/sink.js';
import type { Feature, FeatureHost } from '../feature.js';
import { recall, remember } from './history.js';
import { Store } from './store.js';
import { WatchingSink } from './watch.js';

const SWEEP_EVERY_MS = 60_000;

/**
 * Keeps Responses items, and puts them in place of a request's references. Their maker gets them spelt out too:
 * its own copy of an answer that was resumed or repaired is not what the caller had.
 */
export function store(host: FeatureHost): Feature {
  const stored = new Store(host);
  const sweeper = setInterval(() => stored.sweep(), SWEEP_EVERY_MS).unref();

  async function serve(call: Call, sink: Sink, next: Serve): Promise<Report> {
    try {
      const history = await recall(stored, call, host.config.limits.maxBody);
      const { previous, items, isExpanded } = history;
      // A stored conversation has turns that never pass through here.
      const isKept = call.body.get('store') !== false && !call.body.get('conversation');
      const body = isExpanded ? call.body.with({ previous_response_id: previous, input: items }) : call.body;
      const watched = isKept
        ? new WatchingSink(sink, (response) => remember(stored, call, history, response))
        : sink;
      return next({ ...call, body }, watched);
    } catch (error) {
      if (!(error instanceof BadRequest)) host.crashed(error);
      const refusal =
        error instanceof BadRequest ? { status: 400, code: 'bad_request', message: error.message } : BUG;
      sink.refuse(refusal);
      return reportOf(call, host.clock(), outcomeOf(refusal), refusal);
    }
  }

  return {
    stage: (next) => (call, sink) =>
      call.route.storeMs && call.endpoint.name === 'responses' ? serve(call, sink, next) : next(call, sink),
    reloaded: () => stored.resize(),
    close: () => clearInterval(sweeper),
  };
}
