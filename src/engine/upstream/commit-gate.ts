import type { AnswerEvent, Frame, Limits, RawError } from '../../core/index.js';
import type { ReplyCheck } from './reply-check.js';
import { type FrameListener, tooLarge } from './reply-parser.js';

const ASSUMED_FINISH: AnswerEvent = { kind: 'finish', reason: 'stop' };

/** What the gate tells of a reply. */
export interface GateListener {
  readonly isOver: boolean;
  /** An event that is the attempt's business, and not the caller's. */
  noted(event: AnswerEvent): void;
  progressed(): void;
  /** The answer is the caller's, and begins with these frames. */
  commit(frames: readonly Frame[]): void;
  deliver(frame: Frame): void;
  succeed(): void;
  /** `setAside` is a whole reply that can still be delivered, if nothing better comes. */
  fail(error: RawError | string, setAside?: readonly Frame[]): void;
}

/**
 * Holds a reply back until it commits: a stream at its first output, and JSON once it is whole. Until then a
 * failure is invisible. A frame that shows a failure is never passed on.
 */
export class CommitGate implements FrameListener {
  /** The size of the frames that wait. */
  held = 0;
  private waiting: Frame[] | undefined = [];

  constructor(
    private readonly listener: GateListener,
    private readonly check: ReplyCheck,
    private readonly limits: Limits,
    private readonly isStream: boolean,
    private readonly requiresFinishReason: boolean,
  ) {}

  get isOver(): boolean {
    return this.listener.isOver;
  }

  frame(frame: Frame, text: string): void {
    const { listener, check } = this;
    const { events } = frame;
    let isProgress = false;
    let isLast = false;
    for (const event of events) {
      if (event.kind === 'error') return listener.fail(event.error ?? text);
      const error = check.read(event);
      if (error) return this.failAfterUsage(error, events);
      if (event.kind === 'end') isLast = true;
      else if (event.kind === 'start' || event.kind === 'reference' || event.kind === 'session-data')
        listener.noted(event);
      else isProgress ||= event.kind !== 'usage';
    }
    if (isProgress) listener.progressed();
    if (isLast) return this.end(undefined, true, frame);
    const only = events[0];
    if (events.length > 1 || only?.kind !== 'usage' || !only.isUnasked) this.pass(frame, text.length);
  }

  end(cut: RawError | undefined, isClean: boolean, last?: Frame): void {
    const { listener, check } = this;
    if (!check.finish && check.hasOutput && isClean && !this.requiresFinishReason) {
      this.frame({ events: [ASSUMED_FINISH], raw: '' }, '');
      if (listener.isOver) return;
    }
    const incomplete = check.incompleteReason(isClean);
    if (incomplete) return listener.fail(cut ?? incomplete);
    if (last) this.pass(last, 0);
    const { waiting } = this;
    const empty = waiting && check.emptyReason();
    if (empty) return listener.fail(empty, waiting);
    if (waiting) this.commit(waiting);
    listener.succeed();
  }

  fail(error: RawError | string): void {
    this.listener.fail(error);
  }

  private pass(frame: Frame, size: number): void {
    const { check } = this;
    if (!this.waiting) return this.listener.deliver(frame);
    // JSON that came for a stream follows nothing but comments and blank lines.
    if (frame.raw === undefined && this.waiting.every(({ events }) => events.length === 0))
      this.waiting = [frame];
    else this.waiting.push(frame);
    if (!this.isStream) return;
    this.held += frame.raw?.length ?? size;
    if (check.hasOutput && !(check.finish && check.emptyReason())) this.commit(this.waiting);
    else if (this.held > this.limits.maxHeld)
      this.fail(tooLarge('What came before the first token', 'max_held'));
  }

  private commit(frames: readonly Frame[]): void {
    this.waiting = undefined;
    this.held = 0;
    this.listener.commit(frames);
  }

  /** A reply that is no answer is billed all the same. */
  private failAfterUsage(error: RawError, events: readonly AnswerEvent[]): void {
    for (const event of events) if (event.kind === 'usage') this.check.read(event);
    this.listener.fail(error);
  }
}
