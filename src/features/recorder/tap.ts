import { Answer, type AnswerEvent, type EndpointName, type Frame } from '../../core/index.js';
import type { Memory } from '../../core/memory.js';
import { ForwardingSink, jsonOf, type Sink, type StreamFrame, type WholeFrame } from '../../engine/sink.js';
import { embeddingsIn, type Said, saidIn } from './said.js';

/** In characters. A record shows less, but keys are taken out before it is shortened. */
const MAX_FOR_ONE = 2 ** 20;
const MAX_FOR_ALL = 64 * 2 ** 20;
const PART_OVERHEAD = 64;

/** Passes everything on to a sink, and keeps the start of what the answer says. */
export class Tap extends ForwardingSink {
  wasCut = false;
  /** The characters that are kept, and charged to `memory`. */
  size = 0;
  private kept: Answer | undefined;
  private embeddings: Said | undefined;

  constructor(
    sink: Sink,
    private readonly endpoint: EndpointName,
    private readonly memory: Memory,
  ) {
    super(sink);
  }

  /** Gives up what was said, with the memory that it was charged. Undefined if the caller got no answer. */
  take(): Said | undefined {
    this.memory.change(-this.size);
    return this.embeddings ?? (this.kept && saidIn(this.endpoint, this.kept));
  }

  override answer(frame: WholeFrame): void {
    super.answer(frame);
    if (this.endpoint === 'embeddings') this.embeddings = embeddingsIn(jsonOf(frame));
    else this.keep(frame);
  }

  override write(frame: StreamFrame): void {
    this.keep(frame);
    super.write(frame);
  }

  private keep({ events }: Frame): void {
    this.kept ??= new Answer();
    for (const event of events) {
      const shown = this.shownOf(event);
      if (shown) this.kept.add(shown);
    }
  }

  /** As much of an event as a record shows and there is room for. */
  private shownOf(event: AnswerEvent): AnswerEvent | undefined {
    if (event.kind === 'finish') return { kind: 'finish', reason: event.reason };
    if (event.kind === 'delta') {
      return this.kept?.open && { kind: 'delta', text: event.text.slice(0, this.reserve(event.text.length)) };
    }
    if (event.kind !== 'open') return undefined;
    const { part } = event;
    const isShown = part.kind === 'text' || part.kind === 'tool-call';
    return isShown && this.reserve(PART_OVERHEAD) > 0
      ? { kind: 'open', part: { ...part, native: undefined } }
      : { kind: 'close' };
  }

  /** Returns how many of these characters there is room for. */
  private reserve(wanted: number): number {
    const room = this.wasCut ? 0 : Math.min(wanted, MAX_FOR_ONE - this.size);
    const granted = this.memory.change(room, MAX_FOR_ALL) ? room : 0;
    this.size += granted;
    this.wasCut ||= granted < wanted;
    return granted;
  }
}
