/** The text is looked at in steps of this many characters, wherever its pieces were cut. */
const STEP = 1024;
/** How much of the text is kept. A longer stretch than this cannot be seen to repeat. */
const WINDOW = 16 * STEP;
/** The end of a text that has stopped is looked for earlier in it by this many characters. */
const LAST_PROBE = 200;
const MIN_TIMES = 5;

/**
 * How many characters of exact repeats make a loop: in an answer, in reasoning, and in a reply that ran into its token
 * limit. Real answers hold long runs of zeros and equal rows, and next to none of equal sentences.
 */
const LIMITS = {
  filler: { answer: 2048, reasoning: 2048, cut: 400 },
  words: { answer: 16_000, reasoning: 4000, cut: 400 },
  data: { answer: 48_000, reasoning: 16_000, cut: 2000 },
};

const BLANK = /^(?:\s|\\[nrt]|[nrt]\\)+$/;
/** Any one character but those that draw rules, pad numbers or fill base64. */
const ONE_MARK = /^[^\w\-=+*#.~/\u2500-\u259f]$/u;
const WORD = /[\p{L}\p{M}]{2}|\p{Lo}/u;
const KEYWORD = /null|true|false|none|nan|nil|0x[\da-f]+|\\(?:[ux][\da-f]+|[nrt])/gi;
/** Base64 or hex of a few bytes, or a row of a table, of CSV or of SQL. */
const DATA = /^[\w+/]{1,16}$|\|\s*(?:\n|\\n)|\)[,;]?\r?(?:\n|\\n)|\w[,\t]\w/;

/** A stretch at the end of a text that says one thing over and over. */
export interface Loop {
  readonly kind: keyof typeof LIMITS;
  /** What is repeated. It may start anywhere in the phrase. */
  readonly unit: string;
  readonly length: number;
}

function kindOf(unit: string): Loop['kind'] {
  if (BLANK.test(unit) || ONE_MARK.test(unit)) return 'filler';
  // A word or the end of a row may straddle the two ends of the unit.
  const twice = unit + unit;
  const words = twice.replace(KEYWORD, ' ').slice(unit.length / 2, -unit.length / 2 || undefined);
  return DATA.test(twice) || !WORD.test(words) ? 'data' : 'words';
}

/** Finds exact repeats in a text that arrives in pieces, in linear time and bounded memory. */
export class LoopFinder {
  private unread = '';
  private window = '';
  /** The text ends in `run` characters that repeat with this period. Zero if it does not repeat. */
  private period = 0;
  private run = 0;
  /** The length of the white space that ends the text, which need not have a period. */
  private blank = 0;

  constructor(private readonly source: 'answer' | 'reasoning') {}

  /** Returns the loop that the text has fallen into, if it has. */
  read(text: string): Loop | undefined {
    this.unread += text;
    if (this.unread.length < STEP) return undefined;
    const { unread } = this;
    let loop: Loop | undefined;
    let at = 0;
    for (; at + STEP <= unread.length; at += STEP) {
      this.step(unread.slice(at, at + STEP), STEP);
      loop = this.loop(this.source) ?? loop;
    }
    this.unread = unread.slice(at);
    return loop;
  }

  /** The loop that the text was in when it was cut off. Less is proof here, since the model never left it. */
  cut(): Loop | undefined {
    this.step(this.unread, LAST_PROBE);
    this.unread = '';
    return this.loop('cut');
  }

  /** The length of the repeats that end the text, however few. Call `cut` first. */
  get repeated(): number {
    return Math.max(this.blank, this.run);
  }

  private step(piece: string, probe: number): void {
    const filled = piece.trimEnd().length;
    this.blank = filled === 0 ? this.blank + piece.length : piece.length - filled;
    const text = this.window.slice(-WINDOW) + piece;
    this.window = text;
    if (this.period > 0 && text.endsWith(piece, text.length - this.period)) {
      this.run += piece.length;
      return;
    }
    // The period is the distance back to where the end of the text last appeared.
    const start = text.length - probe;
    const before = start > 0 ? text.lastIndexOf(text.slice(start), start - 1) : -1;
    this.period = before < 0 ? 0 : start - before;
    let from = before;
    while (from > 0 && text[from - 1] === text[from - 1 + this.period]) from--;
    this.run = before < 0 ? 0 : text.length - from;
  }

  private loop(when: keyof typeof LIMITS.words): Loop | undefined {
    const { blank, run, period } = this;
    if (blank >= LIMITS.filler[when]) return { kind: 'filler', unit: ' ', length: blank };
    if (run < LIMITS.filler[when] || run < MIN_TIMES * period) return undefined;
    const unit = this.window.slice(-period);
    const kind = kindOf(unit);
    return run >= LIMITS[kind][when] ? { kind, unit, length: run } : undefined;
  }
}

/** A text without the repeats that end it. */
export function beforeLoop(text: string): string {
  const finder = new LoopFinder('answer');
  finder.read(text);
  finder.cut();
  return text.slice(0, text.length - finder.repeated);
}
