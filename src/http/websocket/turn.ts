import {
  Body,
  type Call,
  type Client,
  type Endpoint,
  type ErrorResponse,
  type JsonObject,
  Rope,
  reportOf,
} from '../../core/index.js';
import { OUT_OF_MEMORY } from '../../core/memory.js';
import { StreamOutput } from '../../engine/answer/output.js';
import type { EngineDeps } from '../../engine/deps.js';
import { BUG, errorResponseFor } from '../../engine/loop.js';
import type { Carrier, Place } from '../carrier.js';
import { tooLarge } from '../read-body.js';
import { continued, type Remembered, remembered, sizeOf } from './history.js';
import { type Create, errorEvent } from './messages.js';
import { type TurnListener, TurnSink } from './turn-sink.js';
import type { Wire } from './wire.js';

const NOT_FOUND: ErrorResponse = {
  status: 400,
  code: 'previous_response_not_found',
  message:
    "The previous response is not this connection's latest, and is not stored. Send the whole history, with no previous_response_id.",
  param: 'previous_response_id',
};

/** What a turn needs of its connection. */
export interface TurnOwner {
  readonly wire: Wire;
  /** Counts what the connection now holds, which includes the turn's `size`. False if there is no room for it. */
  account(): boolean;
  onCreated(): void;
  remember(response: Remembered): void;
  /** Ends the connection with this error. */
  refuse(error: ErrorResponse): void;
  onTurnEnded(): void;
}

/** What a turn's request is made from. */
interface Parts {
  readonly message: Create;
  /** The response that it continues, which the connection no longer holds. */
  readonly earlier: Remembered | undefined;
  readonly steers: readonly Buffer[];
}

/** Carries one `response.create` through the admission that every request has. */
export class Turn implements Carrier<TurnSink>, TurnListener {
  readonly previous: string | undefined;
  responseId: string | undefined;
  private sink: TurnSink | undefined;
  private readonly isWarmUp: boolean;
  /** A previous response that only a store or a provider can supply. */
  private readonly stored: string | undefined;
  /** The whole request. It stays after the engine has released the call's body, since the next turn may need it. */
  private request: Buffer | undefined;
  private isStored = true;
  private isContinuable = true;

  constructor(
    private readonly owner: TurnOwner,
    readonly head: Carrier['head'],
    private parts: Parts | undefined,
  ) {
    this.previous = parts?.earlier?.id;
    this.stored = this.previous ? undefined : parts?.message.previous;
    this.isWarmUp = parts?.message.isWarmUp ?? false;
  }

  get size(): number {
    const { parts, request } = this;
    return parts ? parts.message.size + sizeOf(parts.earlier) : (request?.length ?? 0);
  }

  get isGone(): boolean {
    return !this.owner.wire.isOpen;
  }

  open(place: Place): TurnSink {
    this.sink = new TurnSink(this.owner.wire, place, this);
    return this.sink;
  }

  read(_sink: TurnSink, { deps }: Place, done: (body: Rope | ErrorResponse) => void): void {
    const request = this.requestOf(this.parts as Parts, deps);
    this.parts = undefined;
    if (!Buffer.isBuffer(request)) return done(request);
    this.request = request;
    if (!this.owner.account()) this.request = undefined;
    done(this.request ? new Rope().add(request) : OUT_OF_MEMORY);
  }

  /** A warm-up gets an empty response, which the next turn can continue. Nothing leaves the proxy. */
  answersItself(call: Call, sink: TurnSink): boolean {
    if (!this.isWarmUp) return false;
    const running = {
      ...reportOf(call, call.startedAt, 'success'),
      writer: call.endpoint.writer(call),
      stop() {},
    };
    const output = new StreamOutput(running, sink);
    output.add({ events: [{ kind: 'start' }] });
    output.end({ kind: 'finish', reason: 'stop' }, []);
    return true;
  }

  turnAway(id: string, error: ErrorResponse, _endpoint?: Endpoint, client?: Client): void {
    const { owner } = this;
    if (!client) return owner.refuse(error);
    if (this.sink) return this.sink.refuse(error);
    owner.wire.send([errorEvent(error, ['x-request-id', id])]);
    owner.wire.whenSent(() => owner.onTurnEnded());
  }

  abort(): void {
    this.owner.refuse(BUG);
  }

  /** The connection has ended: with this error, or with none because the client has gone. */
  abandon(error?: ErrorResponse): void {
    this.parts = this.request = undefined;
    this.sink?.interrupt(error);
    this.sink?.closed();
  }

  onCreated(id: string): void {
    this.responseId = id;
    this.owner.onCreated();
  }

  onCompleted(id: string, output: JsonObject[]): void {
    const { request } = this;
    this.request = undefined;
    if (request && this.isContinuable) this.owner.remember(remembered(request, id, output, this.isStored));
  }

  /** The store, the policies and each provider have their own words for a response that they cannot find. */
  explain(error: ErrorResponse): ErrorResponse {
    const { status, code, message } = error;
    if (!this.stored || (status !== 400 && status !== 404)) return error;
    const namesIt = message.includes('previous_response_id') || message.includes(this.stored);
    return namesIt || code === 'response_not_found' ? NOT_FOUND : error;
  }

  onSent(): void {
    this.owner.onTurnEnded();
  }

  private requestOf({ message: { body }, earlier, steers }: Parts, deps: EngineDeps): Buffer | ErrorResponse {
    if (!(body instanceof Body)) return body;
    try {
      this.isStored = body.get('store') !== false;
      // A provider's `conversation` has turns that never pass through here.
      this.isContinuable = !body.get('conversation');
      if (this.stored !== undefined && !this.isStored) return NOT_FOUND;
      const request = earlier ? continued(earlier, steers, body) : body.bytes();
      const { maxBody } = deps.config.limits;
      return request.length > maxBody ? tooLarge(maxBody) : request;
    } catch (error) {
      return errorResponseFor(error, deps.observers);
    }
  }
}
