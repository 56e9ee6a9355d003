import { stringOr } from '../../../providers/dialects/responses/items.js';
import {
  dataOf,
  type ErrorResponse,
  isObject,
  type JsonObject,
  objectOr,
  objectsIn,
} from '../../core/index.js';
import { OUT_OF_MEMORY } from '../../core/memory.js';
import type { Stop } from '../../engine/cancellation.js';
import { BUG } from '../../engine/loop.js';
import { jsonOf, type Running, type StreamFrame } from '../../engine/sink.js';
import { Alarm } from '../../transport/alarm.js';
import type { Claim } from '../capacity.js';
import type { CallerSink, Place } from '../carrier.js';
import { describe } from '../progress-headers.js';
import type { HeaderList } from '../reply.js';
import { errorEvent } from './messages.js';
import type { Wire } from './wire.js';

/** Only these events are parsed. Every other goes out as it came. */
const OF_INTEREST = /"response\.(?:created|queued|in_progress|output_item\.done|completed|incomplete|done)"/;
/** Some servers end with `response.done`, which no client waits for. */
const ENDINGS: unknown[] = ['response.completed', 'response.incomplete', 'response.done'];

const NO_ENDING: ErrorResponse = {
  status: 502,
  code: 'server_error',
  message: 'The answer is incomplete: its stream ended with no final response.',
};

export interface TurnListener {
  /** The response that the turn continues, where the connection supplied its history. */
  readonly previous: string | undefined;
  onCreated(id: string): void;
  /** The response is whole, and the client is about to be told. */
  onCompleted(id: string, output: JsonObject[]): void;
  /** Puts an error in the protocol's own terms. */
  explain(error: ErrorResponse): ErrorResponse;
  /** The turn's last event has left. */
  onSent(): void;
}

/** Sends one turn's events, a message each. The last is either the final response or one `error`, never both. */
export class TurnSink implements CallerSink {
  readonly claim: Claim;
  running: Running | undefined;
  private readonly headers: HeaderList;
  private stopped: Stop | undefined;
  private hasEnded = false;
  private heartbeat: Alarm | undefined;
  private wroteAt = 0;
  private unsent: string[] = [];
  private eventsSent = 0;
  private id: string | undefined;
  /** Some servers leave these out of the final response. */
  private items: JsonObject[] = [];
  private charged = 0;
  /** It waits for `end`, since a connection that stays open has no other way to take it back. */
  private ending: JsonObject | undefined;

  constructor(
    private readonly wire: Wire,
    private readonly place: Place,
    private readonly turn: TurnListener,
  ) {
    this.claim = place.claim;
    this.headers = ['x-request-id', place.id];
  }

  get progress(): number {
    if (this.running?.serving || this.hasEnded) return 2;
    return this.running?.attempts.some(({ endedAt }) => endedAt === undefined) ? 1 : 0;
  }

  follow(running: Running): void {
    this.running = running;
    if (this.stopped) return running.stop(this.stopped.error);
    const { route, startedAt } = running.call;
    if (route.heartbeatMs === 0 || this.heartbeat) return;
    this.wroteAt = startedAt;
    this.heartbeat = new Alarm(this, this.place.deps.clock);
    this.heartbeat.update(startedAt);
  }

  /** With no error, the client has gone. */
  interrupt(error?: ErrorResponse): void {
    if (this.hasEnded) return;
    this.stopped ??= { error };
    this.running?.stop(error);
  }

  giveWay(error: ErrorResponse): void {
    this.interrupt(error);
    this.dropItems();
  }

  /** The turn's events have left, or never will. */
  closed(): void {
    this.hasEnded = true;
    this.heartbeat?.clear();
    this.dropItems();
    this.place.leave(this);
  }

  /** The request's bytes are the connection's, which keeps them for the next turn. */
  discharge(): void {}

  setHeader(name: string, value: string): void {
    this.headers.push(name, value);
  }

  write(frame: StreamFrame): void {
    const data = messageOf(Buffer.from(frame.raw, 'latin1').toString());
    if (!data || this.hasEnded || this.ending) return;
    const event = OF_INTEREST.test(data) ? objectOr(jsonOf(frame)) : undefined;
    if (event?.type === 'response.output_item.done') this.keep(event.item, frame.raw.length);
    if (!isObject(event?.response)) return void this.unsent.push(data);

    const { previous } = this.turn;
    const response = previous ? { ...event.response, previous_response_id: previous } : event.response;
    if (this.id === undefined && typeof response.id === 'string') {
      this.id = response.id;
      this.turn.onCreated(response.id);
    }
    if (ENDINGS.includes(event.type)) this.ending = { ...event, response };
    else this.unsent.push(previous ? JSON.stringify({ ...event, response }) : data);
  }

  flush(): boolean {
    const { unsent } = this;
    if (unsent.length === 0) return true;
    this.unsent = [];
    this.eventsSent += unsent.length;
    this.wroteAt = this.place.deps.clock();
    return this.wire.send(unsent);
  }

  whenDrained(resume: () => void): void {
    this.wire.whenSent(() => this.wire.isOpen && resume());
  }

  end(): void {
    const { ending, items, stopped } = this;
    if (this.hasEnded) return;
    if (!ending) return this.refuse(NO_ENDING);
    const { id, output, status } = objectOr(ending.response);
    const given = objectsIn(output);
    this.dropItems();
    // A turn that gave way has lost its items.
    if (typeof id === 'string' && !stopped) this.turn.onCompleted(id, given.length > 0 ? given : items);
    const type = ending.type === 'response.done' ? `response.${stringOr(status, 'completed')}` : ending.type;
    this.endWith(JSON.stringify({ ...ending, type }));
  }

  /** A turn always asks for a stream, so no answer comes whole. */
  answer(): void {
    this.refuse(BUG);
  }

  refuse(error: ErrorResponse): void {
    if (this.hasEnded) return;
    if (this.running) describe(this.running, this.headers);
    this.endWith(errorEvent(this.turn.explain(error), this.headers, this.eventsSent + this.unsent.length));
  }

  dueAt(): number {
    return this.wroteAt + (this.running as Running).call.route.heartbeatMs;
  }

  /** Where HTTP would send a comment, a WebSocket sends a ping. */
  onDue(): void {
    this.wroteAt = this.place.deps.clock();
    if (this.wire.isBehind || this.ending) return;
    const event = messageOf((this.running as Running).writer.heartbeat());
    if (!event) return this.wire.ping();
    this.unsent.push(event);
    this.flush();
  }

  private endWith(event: string): void {
    this.hasEnded = true;
    this.heartbeat?.clear();
    this.unsent.push(event);
    this.flush();
    this.wire.whenSent(() => {
      this.closed();
      this.turn.onSent();
    });
  }

  private keep(item: unknown, bytes: number): void {
    const { maxBuffered, maxReply } = this.place.deps.config.limits;
    if (!isObject(item) || this.stopped) return;
    // Like any reply, this may go past the limit that requests have.
    if (!this.claim.change(bytes, maxBuffered + maxReply)) return this.giveWay(OUT_OF_MEMORY);
    this.charged += bytes;
    this.items.push(item);
  }

  private dropItems(): void {
    this.claim.change(-this.charged);
    this.charged = 0;
    this.items = [];
  }
}

/** An SSE event's JSON. Comments and `[DONE]` have no place on a WebSocket. */
function messageOf(event: string): string | undefined {
  const data = dataOf(event);
  return data?.startsWith('{') ? data : undefined;
}
