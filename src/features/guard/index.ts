import { EnvHttpProxyAgent } from 'undici';
import type { Guard } from '../../core/guard.js';
import { type Call, type EndedRequest, type ErrorResponse, outcomeOf, reportOf } from '../../core/index.js';
import { Cancellation } from '../../engine/cancellation.js';
import { errorResponseFor } from '../../engine/loop.js';
import type { Serve, Sink } from '../../engine/sink.js';
import { inSlices } from '../../engine/slices.js';
import { proxiesIn } from '../../transport/environment.js';
import type { Feature, FeatureHost } from '../feature.js';
import { registerCounter } from '../metrics/register.js';
import { ask, GuardFailure, type Ruling } from './ask.js';
import { read } from './read.js';
import { guardRequestOf } from './request.js';
import { Unreadable } from './texts.js';

const BLOCKED: ErrorResponse = {
  status: 400,
  code: 'guard_blocked',
  message: 'The guard blocked this request.',
  final: true,
};

/** Has a route's guards allow, block or rewrite each request, before any other part reads its text. */
export function guard(host: FeatureHost): Feature {
  const dispatcher = new EnvHttpProxyAgent({ ...proxiesIn(host.env), proxyTunnel: false });
  const checks = registerCounter(host.registry, {
    name: 'guard_checks_total',
    help: "Checks of a request by a guard, by the guard's verdict.",
    labelNames: ['route', 'result'],
  });

  /** The request as this guard lets it go on. A block, or a failure, stops `cancellation`. */
  async function check(guard: Guard, call: Call, cancellation: Cancellation): Promise<Call> {
    const count = (result: Ruling['kind'] | 'failed' | 'failed_open') =>
      checks(call.route.name, result).inc();
    try {
      const reading = await inSlices(read(call), host.clock, () => !cancellation.stopped);
      if (!reading) return call;
      const request = guardRequestOf(call, reading.texts, guard);
      if (request.texts.length === 0 && !request.images) return call;
      const ruling = await ask(guard, request, dispatcher, cancellation.signal);
      count(ruling.kind);
      if (ruling.kind === 'blocked') cancellation.stop(blocked(ruling.reason));
      return ruling.kind === 'rewritten' ? { ...call, body: reading.bodyWith(ruling.texts) } : call;
    } catch (error) {
      if (cancellation.stopped) return call;
      if (!(error instanceof GuardFailure || error instanceof Unreadable)) throw error;
      const refusal = error instanceof Unreadable ? unreadable(error) : unavailable(error);
      count(guard.failsOpen ? 'failed_open' : 'failed');
      const fields = { id: call.id, route: call.route.name, cause: refusal.message };
      host.log.warn(
        fields,
        guard.failsOpen ? 'a request went on unchecked' : 'a request could not be checked',
      );
      if (!guard.failsOpen) cancellation.stop(refusal);
      return call;
    }
  }

  async function serve(given: Call, sink: Sink, next: Serve): Promise<EndedRequest> {
    const cancellation = new Cancellation();
    sink.follow({
      ...reportOf(given, given.startedAt, 'cancelled'),
      writer: given.endpoint.writer(given),
      stop: (error) => cancellation.stop(error),
    });
    let call = given;
    try {
      for (const guard of given.route.guards ?? []) call = await check(guard, call, cancellation);
    } catch (error) {
      cancellation.stop(errorResponseFor(error, host));
    }
    if (!cancellation.stopped) return next(call, sink);

    const { error } = cancellation.stopped;
    if (error) sink.refuse(error);
    call.body.release();
    // A guard's reason may quote the text, so only the caller is told it.
    const reported = error?.code === BLOCKED.code ? BLOCKED : error;
    return reportOf(call, host.clock(), error ? outcomeOf(error) : 'cancelled', reported);
  }

  return {
    stage: (next) => (call, sink) => (needsCheck(call) ? serve(call, sink, next) : next(call, sink)),
    close: () => dispatcher.destroy(),
  };
}

const needsCheck = ({ route, endpoint }: Call) =>
  route.guards !== undefined && (endpoint.kind !== 'account' || endpoint.request.upload !== undefined);

const blocked = (reason: string | undefined): ErrorResponse =>
  reason ? { ...BLOCKED, message: `The guard blocked this request: ${reason}` } : BLOCKED;

const unavailable = ({ message }: GuardFailure): ErrorResponse => ({
  status: 503,
  code: 'guard_unavailable',
  message: `The guard could not check this request: ${message}.`,
});

const unreadable = ({ message }: Unreadable): ErrorResponse => ({
  status: 400,
  code: 'guard_cannot_read',
  message: `This request must pass a guard, which cannot read ${message}.`,
  final: true,
});
