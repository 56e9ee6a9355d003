import { type Join, withoutSpace } from '../../core/index.js';

const SPACE = /\s/;

/** Reads the start of a reply, and drops the end of the answer that it repeats. */
export class Repeat {
  /** The repeats that the reply still agrees with. */
  private candidates: readonly string[];
  private matched = 0;
  private isComplete = false;
  private isOver = false;
  /** The reply so far, which is new text if it turns out to be no repeat. */
  private heard = '';
  /** The white space that ends the answer, and that which follows the repeat in the reply. */
  private readonly sentSpace: string;
  private space = '';

  constructor(private readonly join: Join) {
    const [said = ''] = join.repeats;
    this.sentSpace = said.slice(said.trimEnd().length);
    this.candidates = join.repeats.map(withoutSpace);
  }

  /** Excuses a reply that has had no text so far from its repeat. */
  waive(): void {
    this.isOver ||= this.matched === 0;
  }

  /** Returns the text that is now known to be new, or undefined if the reply lacks the repeat that it must have. */
  push(piece: string): string | undefined {
    if (this.isOver) return piece;
    this.heard += piece;
    for (let at = 0; at < piece.length; at++) {
      const character = piece[at] as string;
      if (SPACE.test(character)) {
        if (this.isComplete) this.space += character;
        continue;
      }
      if (this.isComplete) {
        const space = newSpace(this.sentSpace, this.space);
        return this.conclude(space === undefined ? undefined : space + piece.slice(at));
      }
      this.candidates = this.candidates.filter((repeat) => repeat[this.matched] === character);
      this.matched++;
      if (this.candidates.length === 0) return this.conclude(undefined);
      this.isComplete = this.candidates.some((repeat) => repeat.length === this.matched);
    }
    return '';
  }

  /** The same as `push`, when the reply's text has ended. */
  end(): string | undefined {
    if (this.isOver) return '';
    return this.conclude(this.isComplete ? (newSpace(this.sentSpace, this.space) ?? '') : undefined);
  }

  private conclude(afterRepeat: string | undefined): string | undefined {
    const text = afterRepeat ?? (this.join.mustRepeat ? undefined : this.heard);
    this.isOver = true;
    this.heard = '';
    return text;
  }
}

/** The part of the reply's white space that the caller has not had. Undefined if the two cannot be reconciled. */
function newSpace(sent: string, given: string): string | undefined {
  if (given.startsWith(sent)) return given.slice(sent.length);
  if (!given.includes('\n')) return given === '' || sent.includes('\n') ? undefined : '';
  if (!sent.includes('\n')) return given.slice(given.indexOf('\n'));
  const [sentIndent, indent] = [lastLineOf(sent), lastLineOf(given)];
  return indent.startsWith(sentIndent) ? indent.slice(sentIndent.length) : undefined;
}

const lastLineOf = (text: string): string => text.slice(text.lastIndexOf('\n') + 1);
