import { type AnswerEvent, type AnswerPart, type Plan, partialTagLength } from '../../core/index.js';

/** Half a surrogate pair, or what a server's decoder makes of the first bytes of a character. */
const HALF_CHARACTER = /(?:[\ud800-\udbff]|\ufffd+)$/;

export function withoutHalfCharacter(text: string): string {
  return text.slice(0, text.length - (HALF_CHARACTER.exec(text.slice(-3))?.[0].length ?? 0));
}

/** The start of a text that the caller can be given, whatever follows it. */
export function safeStart(text: string, { holdsTextFrom: markers = [] }: Plan): string {
  const starts = markers.map((marker) => {
    const at = text.indexOf(marker);
    return at >= 0 ? at : text.length - partialTagLength(text, marker);
  });
  return withoutHalfCharacter(text.slice(0, Math.min(text.length, ...starts)));
}

/**
 * Tells when one leg's frames can go out. They wait for output that no rescue could want back, so an
 * ending always waits, and with it the close of the text that another leg would extend.
 */
export class HoldBack {
  private holdsAll = false;
  /** The end of the text, if it may be the start of a marker or of a character. */
  private undecided = '';

  constructor(
    private readonly plan: Plan,
    private part: AnswerPart['kind'] | undefined,
  ) {}

  /** Whether the frame with these events can go, and so all before it. */
  releases(events: readonly AnswerEvent[]): boolean {
    let canGo = false;
    for (const event of events) {
      if (event.kind === 'delta') {
        if (this.part === 'text' && !this.holdsAll) this.watch(event.text);
        canGo = true;
      } else if (event.kind === 'open') {
        this.part = event.part.kind;
        this.undecided = '';
        this.holdsAll ||= this.part === 'tool-call' && this.plan.holdsToolCalls === true;
        canGo ||= this.part === 'tool-call' || this.part === 'opaque';
      } else if (event.kind === 'finish' || (event.kind === 'close' && this.part === 'text')) {
        canGo = false;
      } else {
        canGo ||= this.part === 'opaque' || (event.kind === 'extra' && event.isOutput === true);
        if (event.kind === 'close') this.part = undefined;
      }
    }
    return canGo && !this.holdsAll && this.undecided === '';
  }

  private watch(piece: string): void {
    const { holdsTextFrom: markers } = this.plan;
    const mayHold = markers?.some((marker) => piece.includes(marker[0] as string));
    // Nearly every piece of nearly every stream.
    if (!mayHold && this.undecided === '' && piece.charCodeAt(piece.length - 1) < 0xd800) return;
    const text = this.undecided + piece;
    this.holdsAll = markers?.some((marker) => text.includes(marker)) ?? false;
    this.undecided = text.slice(safeStart(text, this.plan).length);
  }
}
