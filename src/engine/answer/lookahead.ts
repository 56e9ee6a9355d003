/** A reading that yields whenever it needs more of the text than has come. */
export type Waiting<T> = Generator<void, T, void>;

export const SPACE = /\s/;

/** The start of a text that arrives in pieces, for code that reads it as if it were all there. */
export class Lookahead {
  // A string would be copied whole each time that it was read after growing.
  private readonly characters: string[] = [];
  private isOver = false;

  add(piece: string, isLast: boolean): void {
    for (let at = 0; at < piece.length; at++) this.characters.push(piece[at] as string);
    this.isOver = isLast;
  }

  /** Undefined if the text ends before it. */
  *at(offset: number): Waiting<string | undefined> {
    while (offset >= this.characters.length && !this.isOver) yield;
    return this.characters[offset];
  }

  /** The run of characters of one kind that starts here. */
  *run(from: number, kind: RegExp, maxLength = Number.POSITIVE_INFINITY): Waiting<string> {
    let end = from;
    while (end - from < maxLength && kind.test((yield* this.at(end)) ?? '')) end++;
    return this.slice(from, end);
  }

  *has(text: string, from: number): Waiting<boolean> {
    for (let at = 0; at < text.length; at++) if ((yield* this.at(from + at)) !== text[at]) return false;
    return true;
  }

  /** With no `end`, all that has come so far. */
  slice(start: number, end?: number): string {
    return this.characters.slice(start, end).join('');
  }
}
