import { type Body, endOfString, parseJson } from '../../src/core/index.js';
import { isStock, patternOf, piecesOf, plainText, wordsOf } from './words.js';

/** Fields that hold running text, which may talk of anything. Every other string names something. */
const PROSE_FIELD =
  /^(content|text|description|input|instructions|system|prompt|output|arguments|reasoning|reasoning_content)$/;
const PLAIN_MODEL = /^[\w./:@-]{1,100}$/;
const OPENS_QUOTATION = /["`:=[{(“‘「：]|(?<![a-z])'|\.\.\.|…/i;
const IN_QUOTES = /["`“‘「]|(?<![a-z])'/i;
const SEVERAL_WORDS = /\S\s{1,40}\S|\p{Script=Han}{2}/u;
const ESCAPABLE = /[^\w\p{Script=Han} ]/u;
/** So much of a text's start, found in an error, shows that the error quotes it. */
const HEAD_CHARS = 40;
/** Each search reads the whole request. Past either limit, a phrase is taken for an echo. */
const MAX_SEARCHES = 32;
const MAX_SAYINGS = 50_000;
/** Past these, a message may be a quotation for all we know: searching costs time that an outage cannot spare. */
const MAX_SEARCHED_TOKENS = 256_000;
const MAX_PIECES = 64;
/** Only a request this small is searched for a message that has nothing but stock words. */
const MAX_TOKENS_FOR_STOCK = 4000;
/** A string this short is a quotation if a message has the whole of it. */
const MAX_SHORT_CHARS = 60;

interface Saying {
  readonly text: string;
  readonly kind: 'name' | 'prose' | 'model';
}

/** Tells a caller's words, repeated in an error, from the provider's own. Reads the request only when asked. */
export class EchoGuard {
  private sayings: readonly Saying[] | undefined;
  private edges: readonly string[] | undefined;
  private readonly holders = new Map<string, readonly Saying[]>();

  /**
   * With no `request` to compare, any words may be an echo. `validated` is false where the provider turned
   * the key away, and so has no cause to quote in part.
   */
  constructor(
    private readonly request: Body | undefined,
    private readonly validated: boolean,
  ) {}

  /** Whether the request holds these words anywhere. */
  holds(phrase: string): boolean {
    return this.holdersOf(phrase)?.some(({ kind }) => kind !== 'model') ?? true;
  }

  /** Whether this stretch of an error's message came from the request. */
  echoes(message: string, start: number, end: number): boolean {
    const holders = this.holdersOf(message.slice(start, end));
    if (!holders) return true;
    const lowered = message.toLowerCase();
    const introduced = OPENS_QUOTATION.test(message.slice(0, start));
    const isQuoted = ({ text, kind }: Saying) =>
      (this.validated && (kind === 'name' || (kind === 'prose' && introduced))) ||
      lowered.includes(squeeze(text.slice(0, HEAD_CHARS)).toLowerCase());
    const overlaps = (edge: string) =>
      message.slice(Math.max(0, start - edge.length + 1), end + edge.length - 1).includes(edge);
    if (holders.some(isQuoted)) return true;
    // The caller may also supply half of a phrase: a model named "API key" is "not found".
    this.edges ??= this.said().flatMap(edgesOf);
    return this.edges.some(overlaps);
  }

  /** Whether a message may give away any of the request, however cased, spaced or escaped. It errs towards yes. */
  mayQuote(message: string): boolean {
    const plain = plainText(message);
    const words = wordsOf(plain);
    const tokens = this.request && !this.request.isReleased ? this.request.roughTokens : Infinity;
    if (tokens > MAX_TOKENS_FOR_STOCK && words.every(isStock) && !IN_QUOTES.test(message)) return false;
    if (tokens > MAX_SEARCHED_TOKENS || this.said().length > MAX_SAYINGS) return true;

    const sayings = this.said().filter(({ kind }) => kind !== 'model');
    const spaced = ` ${words.join(' ')} `;
    const isRepeated = ({ text, kind }: Saying) => {
      const own = text.length <= MAX_SHORT_CHARS ? wordsOf(text.toLowerCase()) : [];
      const isTelling = !own.every(isStock) || (kind === 'prose' && own.length > 1);
      return isTelling && spaced.includes(` ${own.join(' ')} `);
    };
    if (sayings.some(isRepeated)) return true;

    const all = sayings
      .map(({ text }) => text)
      .join('\n')
      .toLowerCase();
    const absent = new Set([...new Set(words)].filter((word) => !isStock(word) && !all.includes(word)));
    const pieces = piecesOf(plain).filter((piece) => !piece.some((word) => absent.has(word)));
    const patterns = new Set(pieces.map(patternOf));
    return patterns.size > MAX_PIECES || (patterns.size > 0 && new RegExp([...patterns].join('|')).test(all));
  }

  private holdersOf(phrase: string): readonly Saying[] | undefined {
    if (!this.request || this.said().length > MAX_SAYINGS) return undefined;
    if (!this.holders.has(phrase) && this.holders.size < MAX_SEARCHES) {
      const words = squeeze(phrase).replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
      const pattern = new RegExp(words.replaceAll(' ', '\\s+'), 'i');
      this.holders.set(
        phrase,
        this.said().filter(({ text }) => pattern.test(text)),
      );
    }
    return this.holders.get(phrase);
  }

  private said(): readonly Saying[] {
    this.sayings ??= sayingsIn(this.request?.bytes().toString() ?? '');
    return this.sayings;
  }
}

export const squeeze = (text: string): string => text.replace(/\s+/g, ' ').trim();

/** The words at a name's ends that would come through any escaping, and could join the provider's own. */
function edgesOf({ text, kind }: Saying): string[] {
  if (kind !== 'name' || !SEVERAL_WORDS.test(text)) return [];
  const runs = (part: string) => part.trim().split(ESCAPABLE);
  const edges = [runs(text.slice(0, HEAD_CHARS))[0], runs(text.slice(-HEAD_CHARS)).at(-1)];
  return edges.map((edge = '') => squeeze(edge)).filter((edge) => SEVERAL_WORDS.test(edge));
}

/** Every distinct string in some JSON. Parsing it would lose the first of a repeated field. */
function sayingsIn(json: string): Saying[] {
  const found = { name: new Set<string>(), prose: new Set<string>(), model: new Set<string>() };
  let previous = '';
  let previousEnd = 0;
  for (let start = json.indexOf('"'); start >= 0; start = json.indexOf('"', previousEnd)) {
    const end = endOfString(json, start);
    const raw = json.slice(start + 1, end - 1);
    const text = raw.includes('\\') ? String(parseJson(`"${raw}"`) ?? raw) : raw;
    const field = json.slice(previousEnd, start).trim() === ':' ? previous : '';
    if (field === 'model' && PLAIN_MODEL.test(text)) {
      // An ordinary model name is quoted whole, though perhaps without its prefix or suffix.
      for (const part of text.split(/[/:@]/)) found.model.add(part);
    } else {
      found[PROSE_FIELD.test(field) ? 'prose' : 'name'].add(text);
    }
    if (found.name.size + found.prose.size + found.model.size > MAX_SAYINGS) break;
    previous = text;
    previousEnd = end;
  }
  return (['name', 'prose', 'model'] as const).flatMap((kind) =>
    [...found[kind]].map((text) => ({ text, kind })),
  );
}
