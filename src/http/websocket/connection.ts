import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';
import { endpointNamed } from '../../../providers/index.js';
import type { ErrorResponse } from '../../core/index.js';
import { OUT_OF_MEMORY } from '../../core/memory.js';
import { errorResponseFor } from '../../engine/loop.js';
import type { Claim, Holder } from '../capacity.js';
import type { RequestHandler } from '../request-handler.js';
import { type Remembered, sizeOf } from './history.js';
import { SHUTTING_DOWN } from './index.js';
import { type Create, cannotInterrupt, errorEvent, readMessage, withoutTransportBeta } from './messages.js';
import { Steering } from './steering.js';
import { Turn, type TurnOwner } from './turn.js';
import { acceptWire, type Wire, type WireListener } from './wire.js';

/** An allowance for a connection's socket, headers and objects. Through `max_buffered`, it bounds their number. */
const OVERHEAD_BYTES = 32 * 1024;
const MAX_QUEUED = 16;
const MAX_IDLE_MS = 15 * 60_000;
/** The specification sets this. */
const MAX_AGE_MS = 60 * 60_000;
/** Load balancers often drop a connection that has been silent for a minute. */
const PING_EVERY_MS = 30_000;

const CLOSE = { normal: 1000, goingAway: 1001, policy: 1008, tryAgainLater: 1013 };

const TOO_OLD: ErrorResponse = {
  status: 400,
  code: 'websocket_connection_limit_reached',
  message: 'A WebSocket lasts for 60 minutes. Connect again.',
};
const TOO_MANY: ErrorResponse = {
  status: 429,
  code: 'too_many_queued_turns',
  message: `At most ${MAX_QUEUED} messages may wait behind a response. Use another connection for parallel work.`,
};
const TOO_SLOW: ErrorResponse = {
  status: 408,
  code: 'request_timeout',
  message: 'A message took too long to arrive (limits.body_timeout).',
};

/** One client's WebSocket. It serves turns one at a time, and remembers the latest response. */
export class Connection implements Holder, TurnOwner, WireListener {
  readonly claim: Claim;
  wire!: Wire;
  private readonly headers: IncomingHttpHeaders;
  private readonly queue: Create[] = [];
  private readonly steering = new Steering((event) => this.wire.send([event]));
  private readonly openedAt: number;
  private turn: Turn | undefined;
  private latest: Remembered | undefined;
  private idleSince: number;
  private pingedAt: number;
  private isClosed = false;

  constructor(
    private readonly handler: RequestHandler,
    private readonly handshake: IncomingMessage,
    caller: string,
  ) {
    this.claim = handler.capacity.claimOf(caller);
    this.headers = withoutTransportBeta(handshake.headers);
    this.openedAt = this.idleSince = this.pingedAt = this.deps.clock();
  }

  get isIdle(): boolean {
    return !this.turn && this.wire.arriving === 0;
  }

  /** Answers the handshake. False if there is no room for a connection, and then nothing has been sent. */
  open(): boolean {
    const { claim, deps } = this;
    if (!claim.change(OVERHEAD_BYTES, deps.config.limits.maxBuffered)) return false;
    const wire = acceptWire(this.handshake, deps, this);
    if (!wire) this.release();
    else {
      this.wire = wire;
      claim.share.holders.add(this);
    }
    return true;
  }

  /** Enforces the time limits, and a drain. */
  check(): void {
    if (this.isClosed) return;
    const { wire, deps } = this;
    const now = deps.clock();
    if (wire.arriving > 0 && !wire.isBehind && now - wire.arrivingSince > deps.config.limits.bodyTimeoutMs)
      return this.refuse(TOO_SLOW);
    if (this.turn || this.closeIfDue()) return;
    if (this.isIdle && now - this.idleSince > MAX_IDLE_MS) return this.close(CLOSE.normal, 'idle');
    if (now - this.pingedAt < PING_EVERY_MS) return;
    this.pingedAt = now;
    wire.ping();
  }

  /** A client that waits for nothing gets no `error` event, which its SDK would throw. */
  giveWay(error: ErrorResponse): void {
    const code = error === SHUTTING_DOWN ? CLOSE.goingAway : CLOSE.tryAgainLater;
    if (this.isClosed) return;
    if (this.isIdle && this.queue.length === 0) this.close(code, error.code);
    else this.fail(code, error);
  }

  account(): boolean {
    if (this.isClosed) return false;
    const { claim, queue, turn, latest, steering, wire } = this;
    const queued = queue.reduce((sum, { size }) => sum + size, 0);
    const held = OVERHEAD_BYTES + wire.arriving + queued + (turn?.size ?? 0) + sizeOf(latest) + steering.size;
    return claim.change(held - claim.bytes, this.deps.config.limits.maxBuffered);
  }

  onBytes(): void {
    if (!this.account()) this.fail(CLOSE.tryAgainLater, OUT_OF_MEMORY);
  }

  onMessage(bytes: Buffer): void {
    this.guarded(() => {
      const message = readMessage(bytes);
      if (message.kind === 'create') {
        if (this.queue.push(message) > MAX_QUEUED) return this.refuse(TOO_MANY);
      } else if (message.kind === 'steer') {
        this.steering.submit(message.body, this.turn ? this.turn.responseId : this.latest?.id);
      } else if (message.kind === 'interrupt') {
        this.wire.send([cannotInterrupt(message.body)]);
      }
      this.nextTurn();
    });
  }

  onClose(): void {
    this.release();
  }

  onCreated(): void {
    this.steering.clear();
  }

  /** A response that there is no room for is still delivered. The client then has to send its history again. */
  remember(response: Remembered): void {
    this.latest = response;
    if (!this.account()) this.latest = undefined;
  }

  refuse(error: ErrorResponse): void {
    this.fail(CLOSE.policy, error);
  }

  onTurnEnded(): void {
    this.turn = undefined;
    this.idleSince = this.deps.clock();
    this.account();
    this.guarded(() => this.nextTurn());
  }

  private get deps() {
    return this.handler.snapshot.deps;
  }

  private nextTurn(): void {
    const { queue, steering, latest } = this;
    if (this.turn || this.isClosed || this.closeIfDue()) return;
    const message = steering.successor(latest, queue[0]) ?? queue.shift();
    if (!message) return;
    // The turn takes over the response that it continues, so that is forgotten if the turn fails.
    const earlier = message.previous === latest?.id ? latest : undefined;
    if (earlier) this.latest = undefined;
    const head = { headers: { ...this.headers, ...message.headers }, url: this.handshake.url as string };
    this.turn = new Turn(this, head, { message, earlier, steers: steering.items });
    this.handler.admit(endpointNamed('responses').endpoint, this.turn);
  }

  /** Asked between turns. */
  private closeIfDue(): boolean {
    if (this.handler.isDraining) this.giveWay(SHUTTING_DOWN);
    else if (this.deps.clock() - this.openedAt > MAX_AGE_MS) this.fail(CLOSE.normal, TOO_OLD);
    return this.isClosed;
  }

  /** An exception in a socket's listener would end the process. */
  private guarded(step: () => void): void {
    try {
      step();
    } catch (error) {
      this.refuse(errorResponseFor(error, this.deps.observers));
    }
  }

  private fail(code: number, error: ErrorResponse): void {
    if (this.isClosed) return;
    this.wire.send([errorEvent(error)]);
    this.close(code, error.code, error);
  }

  private close(code: number, reason: string, error?: ErrorResponse): void {
    this.wire.close(code, reason);
    this.release(error);
  }

  private release(error?: ErrorResponse): void {
    const { claim } = this;
    if (this.isClosed) return;
    this.isClosed = true;
    this.turn?.abandon(error);
    this.turn = this.latest = undefined;
    this.queue.length = 0;
    this.steering.clear();
    claim.share.holders.delete(this);
    claim.change(-claim.bytes);
  }
}
