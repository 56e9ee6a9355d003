const WORD = /[a-z]+/gi;
/** A reply that has so many words of the instruction in a row has copied it. */
const COPIED_WORDS = 4;
/** Four words and the marks between them are shorter than this. */
const MAX_HELD = 200;

const spaced = (words: readonly string[]): string => ` ${words.join(' ').toLowerCase()}`;

/** Keeps the proxy's own instruction out of a text that arrives in pieces. */
export class LeakGuard {
  private readonly instruction: string;
  private held = '';

  constructor(instruction: string) {
    this.instruction = `${spaced(instruction.match(WORD) ?? [])} `;
  }

  /** Returns the text that cannot be the start of a copy, or undefined if the instruction has been copied. */
  push(piece: string): string | undefined {
    const text = this.held + piece;
    const found = [...text.matchAll(WORD)];
    let suspectAt = text.length;
    for (const [place, { index }] of found.entries()) {
      const run = found.slice(place, place + COPIED_WORDS).map(([word]) => word);
      if (run.length === COPIED_WORDS && this.instruction.includes(`${spaced(run)} `)) return undefined;
      // The last word may go on in the next piece, so it need only begin one of ours.
      const isLast = place + run.length === found.length;
      if (isLast && this.instruction.includes(spaced(run))) suspectAt = Math.min(suspectAt, index);
    }
    // The white space before a copy goes with it.
    const safe = Math.max(text.slice(0, suspectAt).trimEnd().length, text.length - MAX_HELD);
    this.held = text.slice(safe);
    return text.slice(0, safe);
  }

  /** Returns what was held, when the text has ended. */
  end(): string {
    const { held } = this;
    this.held = '';
    return held;
  }
}
