import { type Head, headAt, MAX_HEAD, OPENING } from './forms.js';
import { Quoting } from './quoting.js';

/** The text is scanned whenever this much has gathered, so that a delta costs only a concatenation. */
const BATCH = 2048;
const MARKUP_ENDS = '>}';

/** A tool call that a model wrote in its text or its thoughts. */
export interface Leak extends Omit<Head, 'end'> {
  /** Its offset in the text. */
  readonly at: number;
  /** It begins a line or a sentence. */
  readonly isApart: boolean;
}

/** Finds a tool call that was meant to be made, and not merely discussed, in a text that arrives in pieces. */
export class LeakFinder {
  private readonly quoting = new Quoting();
  private unread = '';
  private offset = 0;
  /** A call to one of the request's tools that stands apart, whatever follows it. */
  private sure: Leak | undefined;
  /** A call that counts only if the text ends in markup. */
  private likely: Leak | undefined;
  private endsInMarkup = false;

  constructor(private readonly isOffered: (name: string) => boolean) {}

  read(text: string): void {
    this.unread += text;
    if (this.unread.length >= BATCH) this.scan(this.unread.length - MAX_HEAD);
  }

  /** The leak, if the text ends here. */
  end(): Leak | undefined {
    this.scan(this.unread.length);
    return this.sure ?? (this.endsInMarkup ? this.likely : undefined);
  }

  /** The same for thoughts that an answer followed. A model may draft a call, and then think better of it. */
  endBeforeAnswer(): Leak | undefined {
    const leak = this.end();
    return leak?.isApart && this.endsInMarkup ? leak : undefined;
  }

  /** Judges the calls that begin before `until`. */
  private scan(until: number): void {
    const { unread: text, quoting } = this;
    const last = text.trimEnd().at(-1);
    if (last) this.endsInMarkup = MARKUP_ENDS.includes(last);
    let from = 0;
    for (const { index } of this.sure ? [] : text.matchAll(OPENING)) {
      if (index >= until) break;
      quoting.read(text.slice(from, index));
      from = index;
      this.judge(headAt(text, index), this.offset + index);
    }
    quoting.read(text.slice(from, until));
    this.unread = text.slice(until);
    this.offset += until;
  }

  private judge(head: Head | undefined, at: number): void {
    const place = this.quoting.place();
    if (!head || place === 'quoted') return;
    const { markup, name } = head;
    const leak = { markup, name, at, isApart: place === 'apart' };
    const isOffered = name !== undefined && this.isOffered(name);
    if (isOffered && leak.isApart) this.sure ??= leak;
    else if (isOffered || markup.isSpecial || (name === undefined && leak.isApart)) this.likely ??= leak;
  }
}

/** The leak in a whole text. */
export function leakIn(text: string, isOffered: (name: string) => boolean, isBeforeAnswer = false) {
  const finder = new LeakFinder(isOffered);
  finder.read(text);
  return isBeforeAnswer ? finder.endBeforeAnswer() : finder.end();
}

/** Where a special token begins in a tool's name, as in `read<|channel|>commentary`, or -1. */
export const specialTokenIn = (name: string): number => name.search(/[<>|｜‖]|\[[A-Z_]{4,}\]/);
