import { missingClosingTag, ThoughtSplitter } from '../../core/index.js';

// A shorter match may be chance: "the " ends one part and starts the next.
const MIN_OVERLAP = 16;

/** Joins a new leg's text to what was said before, less whatever it says again. */
export class Seam {
  repeatedQuote = false;
  wasGuessed = false;
  private held = '';
  /** Where in `before` the held text could be a repeat from; -1 once it cannot be. */
  private from = 0;
  private readonly shortest: number;
  private readonly thoughts = new ThoughtSplitter();
  /** The closing tag that `before` lacks, if it was cut amid its thoughts. */
  private owedTag: string;

  constructor(
    private readonly before: string,
    mode: 'append' | 'redo',
    _quote: string | undefined,
  ) {
    // A second try is expected to start over, so all of a short text said again is no chance.
    this.shortest = Math.min(MIN_OVERLAP, mode === 'redo' ? before.length : Number.POSITIVE_INFINITY);
    this.owedTag = missingClosingTag(before);
  }

  /** Returns the text that is now known to be new. */
  push(piece: string, isLast = false): string {
    const { before, shortest } = this;
    const text = this.withoutNewThoughts(piece, isLast);
    if (this.from < 0) return text;
    const stillMatches = before.startsWith(text, this.from + this.held.length);
    this.held += text;
    if (!stillMatches) this.from = before.indexOf(this.held, this.from + 1);
    const mayOverlap = this.from >= 0 && before.length - this.from >= shortest;
    if (mayOverlap && !isLast) return '';
    this.from = -1;
    const overlap = longestOverlap(before, this.held);
    return overlap >= shortest ? this.held.slice(overlap) : this.held;
  }

  /** A reasoning model starts each leg by thinking. That has a place only amid thoughts, which it then ends. */
  private withoutNewThoughts(piece: string, isLast: boolean): string {
    const { owedTag } = this;
    const { thoughts, content } = this.thoughts.push(piece, isLast);
    if (!owedTag) return content;
    if (!content || !this.thoughts.closingTag) return thoughts + content;
    this.owedTag = '';
    return thoughts + owedTag + content;
  }
}

/** The longest start of `next` that `before` ends with, by Knuth-Morris-Pratt. */
function longestOverlap(before: string, next: string): number {
  const length = Math.min(before.length, next.length);
  const borders = new Int32Array(length);
  const extend = (matched: number, character: string | undefined): number => {
    let border = matched;
    while (border > 0 && next[border] !== character) border = borders[border - 1] as number;
    return next[border] === character ? border + 1 : 0;
  };
  for (let at = 1; at < length; at++) borders[at] = extend(borders[at - 1] as number, next[at]);
  let matched = 0;
  for (let at = before.length - length; at < before.length; at++) matched = extend(matched, before[at]);
  return matched;
}
