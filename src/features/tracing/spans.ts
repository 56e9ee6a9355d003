import {
  type Context,
  defaultTextMapGetter,
  ROOT_CONTEXT,
  type Span,
  SpanKind,
  SpanStatusCode,
  type Tracer,
  trace,
} from '@opentelemetry/api';
import { W3CTraceContextPropagator } from '@opentelemetry/core';
import type { EndedRequest, ErrorResponse, HeaderMap } from '../../core/index.js';
import type { Observer, Unrouted } from '../../engine/observer.js';
import { wallTime } from '../../transport/clock.js';
import { traceIds } from '../log/trace-ids.js';
import { shownMessage } from '../request-history.js';
import { clipped } from '../status/text.js';
import { attemptAttributes, operationOf, requestAttributes, turnedAwayAttributes } from './attributes.js';

const propagator = new W3CTraceContextPropagator();

/** Writes a request's spans once it has ended, from its report, so that the engine knows nothing of them. */
export class Spans implements Observer {
  constructor(private readonly tracer: Tracer) {}

  requestEnded(report: EndedRequest): void {
    const { call, outcome, refusal, endedAt } = report;
    const span = this.start(
      `${operationOf(call)} ${call.route.name}`,
      call.headers,
      wallTime(call.startedAt),
    );
    if (!span.isRecording()) return;
    span.setAttributes(requestAttributes(report));
    // By OpenTelemetry's conventions, a caller's own mistake does not mark a server's span as an error.
    if (outcome === 'failed') span.setStatus({ code: SpanStatusCode.ERROR, message: refusal?.code });
    this.addAttempts(report, trace.setSpan(ROOT_CONTEXT, span));
    span.end(wallTime(endedAt));
  }

  turnedAway(id: string, refusal: ErrorResponse, request: Unrouted = {}): void {
    const span = this.start('refused', request.headers ?? {});
    span.setAttributes(turnedAwayAttributes(id, refusal, request));
    if (refusal.status >= 500) span.setStatus({ code: SpanStatusCode.ERROR, message: refusal.code });
    span.end();
  }

  private start(name: string, headers: HeaderMap, startTime?: number): Span {
    const caller = propagator.extract(ROOT_CONTEXT, headers, defaultTextMapGetter);
    const span = this.tracer.startSpan(name, { kind: SpanKind.SERVER, startTime }, caller);
    // The log gets no trace id if we began the trace and did not sample it, since that id would lead
    // nowhere.
    if (span.isRecording() || caller !== ROOT_CONTEXT) traceIds.set(headers, span.spanContext().traceId);
    return span;
  }

  private addAttempts(report: EndedRequest, parent: Context): void {
    for (const attempt of report.attempts) {
      const { target, failure, startedAt, endedAt = report.endedAt } = attempt;
      const name = `${operationOf(report.call, attempt)} ${clipped(target.model)}`;
      const attributes = attemptAttributes(report, attempt);
      const options = { kind: SpanKind.CLIENT, startTime: wallTime(startedAt), attributes };
      const span = this.tracer.startSpan(name, options, parent);
      if (failure)
        span.setStatus({ code: SpanStatusCode.ERROR, message: shownMessage(attempt) ?? failure.reason });
      span.end(wallTime(endedAt));
    }
    for (const child of report.children) this.addAttempts(child, parent);
  }
}
