import {
  type Attempt,
  detected,
  EventSplitter,
  headerOf,
  type RawError,
  type ReplyReader,
} from '../../core/index.js';
import { OUT_OF_MEMORY } from '../../core/memory.js';
import type { RequestState } from '../request-state.js';
import type { CommitGate } from './commit-gate.js';
import { withInlineThoughts } from './inline-thoughts.js';
import { isRelayed, type Order } from './outgoing.js';
import { passedHeaders, RawBody } from './raw-body.js';
import { ErrorBody, type ReplyBody } from './reply-body.js';
import { ReplyParser, tooLarge } from './reply-parser.js';

export interface PumpListener {
  readonly record: Attempt;
  readonly isOver: boolean;
  readonly hasCommitted: boolean;
  fail(error: RawError | string): void;
  /** The caller's socket is full. */
  pause(): void;
}

/** Moves one reply's bytes through its parser and on to the caller, and counts what is held meanwhile. */
export class ReplyPump {
  private readonly body: ReplyBody;
  /** The bytes counted against `max_buffered`. */
  private charged = 0;
  /** Those of a raw reply, until it commits. */
  private head: [status: number, headers: string[]] | undefined;

  constructor(
    private readonly listener: PumpListener,
    private readonly request: RequestState,
    private readonly gate: CommitGate,
    order: Order,
    reader: ReplyReader,
    status: number,
  ) {
    const { call, deps } = request;
    const { limits } = deps.config;
    // A file may be kept elsewhere, or be unchanged, and that is for the caller to act on.
    if (status >= (call.endpoint.isPassthrough ? 400 : 300)) {
      this.body = new ErrorBody(listener, limits.maxErrorBody);
      return;
    }
    if (reader.raw) {
      const { headers = {} } = listener.record;
      const type = headerOf(headers, 'content-type') ?? '';
      this.body = new RawBody(gate, reader.raw, type, call.stream, limits.maxReply);
      this.head = [status, passedHeaders(headers, reader.raw)];
      return;
    }
    const movesThoughts = call.route.reasoning === 'field' && call.endpoint.dialect !== undefined;
    this.body = new ReplyParser(
      gate,
      movesThoughts ? withInlineThoughts(reader) : reader,
      order.outbound.target.provider.host.splitter?.(order.dialect) ?? new EventSplitter(),
      limits,
      isRelayed(order) && !movesThoughts,
      call.stream,
    );
  }

  /** Takes a chunk, or with none the reply's end, and passes on what comes of that. */
  read(chunk?: Buffer, cut?: RawError): void {
    const { listener, request, body } = this;
    if (listener.isOver) return;
    try {
      if (chunk) body.data(chunk);
      else body.end(cut);
    } catch (error) {
      listener.fail(detected('server_error', `The reply could not be read: ${(error as Error).message}`));
    }
    if (this.head && listener.hasCommitted) {
      request.delivery.setHead(...this.head);
      this.head = undefined;
    }
    if (listener.isOver) return;
    if (listener.hasCommitted && !request.delivery.flush()) listener.pause();
    this.charge();
  }

  close(): void {
    this.request.deps.memory.change(-this.charged);
  }

  private charge(): void {
    const { request, listener } = this;
    const { config, memory } = request.deps;
    const { maxBuffered, maxReply } = config.limits;
    const kept = listener.hasCommitted ? request.delivery.held : 0;
    const held = this.body.held + this.gate.held + kept;
    if (kept > maxReply) return listener.fail(tooLarge('The answer', 'max_reply'));
    if (held === this.charged) return;
    // Replies may go past what requests may, so that calls already let in can finish.
    if (memory.change(held - this.charged, maxBuffered + maxReply)) this.charged = held;
    else request.stop(OUT_OF_MEMORY);
  }
}
