// Which ends of an answer a later leg may say again, where that could not be the answer's own next words.
import { isRepetition, openFence, periodOf, withoutSpace } from '../../core/index.js';
import { type Lookahead, SPACE, type Waiting } from './lookahead.js';

// A shorter match may be chance: "the " ends one part and starts the next.
const MIN_OVERLAP = 16;
const MIN_SURE_QUOTE = 8;
const MAX_WORDS_LENGTH = 200;
const MAX_SENTENCES = 32;
/** A reply that stops after this much of the answer's opening was starting over, and is no refrain. */
const MIN_FALSE_START = 200;
const WORD_OR_SPACE = /[\p{L}\p{N}' ]/u;
const SENTENCE_START = /(?<=^|\n|[.!?] |[。！？])[ \t]*(?=\p{L})/gu;
const BARE_WORDS = /^ ?[\p{Ll}\p{Lo}\p{N}]\S* \S/u;
const UNMARKED_LINE_END = /[\p{L}\p{N})]\n[ \t]*$/u;
const MAX_INDENT = 32;
const ENDS_IN_WORD = /[\p{L}\p{N}] ?$/u;

/** An end of the answer, without its white space. */
interface Tail {
  readonly bare: string;
  readonly kind: 'quote' | 'whole' | 'overlap';
}

/** What the reply began with, ahead of its text. */
export interface Opening {
  readonly space: string;
  readonly reopensFence: boolean;
}

export class Repeats {
  private readonly bare: string;

  constructor(
    private readonly before: string,
    private readonly isRedo: boolean,
    private readonly quote: string | undefined,
  ) {
    this.bare = withoutSpace(before);
  }

  /** Where the repeat ends that the reply has at `from`. It is not `isComplete` if the reply stops amid it. */
  *find(
    reply: Lookahead,
    from: number,
    opening: Opening,
  ): Waiting<{ end: number; isComplete: boolean } | undefined> {
    let live = this.tails(opening);
    let found: { end: number; tail: Tail } | undefined;
    for (let end = from, length = 0; live.length > 0; ) {
      const character = yield* reply.at(end++);
      if (character === undefined) {
        if (!found && live.some((tail) => isFalseStart(tail, length))) return { end, isComplete: false };
        break;
      }
      if (SPACE.test(character)) continue;
      live = live.filter(({ bare }) => bare[length] === character);
      length++;
      const tail = live.find(({ bare }) => bare.length === length);
      if (tail?.kind === 'quote') return { end, isComplete: true };
      if (tail) found = { end, tail };
      live = live.filter(({ bare }) => bare.length > length);
    }
    if (found?.tail.kind === 'whole' && !this.isRedo && (yield* this.comesAgain(reply, found.end)))
      return undefined;
    return found && { end: found.end, isComplete: true };
  }

  /** All of the answer for a third time is a pattern, and not a fresh start. */
  private *comesAgain(reply: Lookahead, from: number): Waiting<boolean> {
    for (let at = from, length = 0; length < this.bare.length; at++) {
      const character = (yield* reply.at(at)) ?? '';
      if (!SPACE.test(character) && character !== this.bare[length++]) return false;
    }
    return this.bare.length > 1;
  }

  private tails({ space, reopensFence }: Opening): Tail[] {
    const { before, bare } = this;
    const tails: Tail[] = [];
    const quote = withoutSpace(this.quote ?? '');
    if (quote !== bare || (space === '' && before.length >= MIN_SURE_QUOTE))
      tails.push({ bare: quote, kind: 'quote' });
    if (this.isRedo || (before.startsWith(space) && !isPattern(bare))) tails.push({ bare, kind: 'whole' });
    const overlaps = [
      ...(reopensFence ? this.codeTails(space) : []),
      ...(space.includes('\n') ? [] : this.proseTails(space)),
    ];
    for (const overlap of overlaps.map(withoutSpace)) {
      const followsItself = bare.endsWith(
        bare.slice(-overlap.length).slice(-4),
        bare.length - overlap.length,
      );
      if (!followsItself && !isRepetition(overlap.slice(-2 * MAX_WORDS_LENGTH)))
        tails.push({ bare: overlap, kind: 'overlap' });
    }
    return tails.filter((tail) => tail.bare !== '');
  }

  /** A model that opens the code block again often begins its code, or its last line, again. */
  private codeTails(space: string): string[] {
    const { before } = this;
    const starts = [openFence(before)?.start ?? 0, before.lastIndexOf('\n') + 1];
    return starts.map((start) => before.slice(start)).filter((tail) => tail.startsWith(space));
  }

  /** Bare words, and a sentence or line that was left unfinished. Anything with an ending of its own may recur. */
  private proseTails(space: string): string[] {
    const { before } = this;
    if (!ENDS_IN_WORD.test(before.slice(-3))) return [];
    const starts = [...before.matchAll(SENTENCE_START)]
      .slice(-MAX_SENTENCES)
      .flatMap(({ 0: indent, index }) => (space === '' || space === indent ? index : []));
    for (let start = before.length - 1; start >= Math.max(0, before.length - MAX_WORDS_LENGTH); start--) {
      if (!WORD_OR_SPACE.test(before[start] as string)) break;
      if (BARE_WORDS.test(before.slice(start))) starts.push(start);
    }
    // Where lines end with no mark, as in verse or code, the last one may be whole.
    const mayBeWhole = (start: number) =>
      UNMARKED_LINE_END.test(before.slice(Math.max(0, start - MAX_INDENT), start));
    return starts
      .filter((start) => before.length - start >= MIN_OVERLAP && !mayBeWhole(start))
      .map((start) => before.slice(start));
  }
}

/** Whole turns of one pattern, so that starting over and going on look the same. A mark such as `**` is none. */
function isPattern(bare: string): boolean {
  const period = periodOf(bare);
  return period < bare.length && bare.length % period === 0 && !/^[*#`~_[]{2,3}$/.test(bare);
}

function isFalseStart({ bare, kind }: Tail, length: number): boolean {
  if (kind === 'quote') return length >= MIN_SURE_QUOTE;
  return length >= MIN_FALSE_START || (length >= MIN_OVERLAP && length > bare.length / 2);
}
