import { type Body, endOfString, parseJson } from '../../src/core/index.js';
import { isStock, patternOf, piecesOf, plainText, wordsOf } from './words.js';

/** The fields of a request that hold prose. Any other string is a name, such as that of a field or a tool. */
const PROSE_FIELD =
  /^(content|text|description|input|instructions|system|prompt|output|arguments|reasoning|reasoning_content)$/;
const PLAIN_MODEL = /^[\w./:@-]{1,100}$/;
const OPENS_QUOTATION = /["`:=[{(“‘「：]|(?<![a-z])'|\.\.\.|…/i;
const IN_QUOTES = /["`“‘「]|(?<![a-z])'/i;
const SEVERAL_WORDS = /\S\s{1,40}\S|\p{Script=Han}{2}/u;
const ESCAPABLE = /[^\w\p{Script=Han} ]/u;
/** An error that contains this many characters from the start of a string is taken to quote it. */
const HEAD_CHARS = 40;
/**
 * Each search reads the whole request, so both are limited. Past either limit, a phrase is assumed to be an
 * echo.
 */
const MAX_SEARCHES = 32;
const MAX_STRINGS = 50_000;
/**
 * Past these limits, a message is assumed to quote the request. Searching would cost too much during an
 * outage.
 */
const MAX_SEARCHED_TOKENS = 256_000;
const MAX_PIECES = 64;
/** A message made only of stock words is compared with the request only if the request is this small. */
const MAX_TOKENS_FOR_STOCK = 4000;
/** A string of the request that is this short counts as quoted if a message contains all of it. */
const MAX_SHORT_CHARS = 60;

interface RequestString {
  readonly text: string;
  readonly kind: 'name' | 'prose' | 'model';
}

/** Tells a caller's words, repeated in an error, from the provider's own. Reads the request only when asked. */
export class EchoGuard {
  private strings: readonly RequestString[] | undefined;
  private edges: readonly string[] | undefined;
  private readonly matches = new Map<string, readonly RequestString[]>();

  /**
   * With no `request` to compare with, any words may be an echo. `validated` is false if the provider
   * refused the key: it then never examined the request, and is unlikely to quote a part of it.
   */
  constructor(
    private readonly request: Body | undefined,
    private readonly validated: boolean,
  ) {}

  /** Whether the request holds these words anywhere. */
  holds(phrase: string): boolean {
    return this.stringsContaining(phrase)?.some(({ kind }) => kind !== 'model') ?? true;
  }

  /** Whether this stretch of an error's message came from the request. */
  echoes(message: string, start: number, end: number): boolean {
    const matches = this.stringsContaining(message.slice(start, end));
    if (!matches) return true;
    const lowered = message.toLowerCase();
    const introduced = OPENS_QUOTATION.test(message.slice(0, start));
    const isQuoted = ({ text, kind }: RequestString) =>
      (this.validated && (kind === 'name' || (kind === 'prose' && introduced))) ||
      lowered.includes(squeeze(text.slice(0, HEAD_CHARS)).toLowerCase());
    const overlaps = (edge: string) =>
      message.slice(Math.max(0, start - edge.length + 1), end + edge.length - 1).includes(edge);
    if (matches.some(isQuoted)) return true;
    // The caller may also supply half of a phrase: a model named "API key" is "not found".
    this.edges ??= this.requestStrings().flatMap(edgesOf);
    return this.edges.some(overlaps);
  }

  /** Whether a message may give away any of the request, however cased, spaced or escaped. It errs towards yes. */
  mayQuote(message: string): boolean {
    const plain = plainText(message);
    const words = wordsOf(plain);
    const tokens = this.request && !this.request.isReleased ? this.request.roughTokens : Infinity;
    if (tokens > MAX_TOKENS_FOR_STOCK && words.every(isStock) && !IN_QUOTES.test(message)) return false;
    if (tokens > MAX_SEARCHED_TOKENS || this.requestStrings().length > MAX_STRINGS) return true;

    const strings = this.requestStrings().filter(({ kind }) => kind !== 'model');
    const spaced = ` ${words.join(' ')} `;
    const isRepeated = ({ text, kind }: RequestString) => {
      const own = text.length <= MAX_SHORT_CHARS ? wordsOf(text.toLowerCase()) : [];
      const isRevealing = !own.every(isStock) || (kind === 'prose' && own.length > 1);
      return isRevealing && spaced.includes(` ${own.join(' ')} `);
    };
    if (strings.some(isRepeated)) return true;

    const all = strings
      .map(({ text }) => text)
      .join('\n')
      .toLowerCase();
    const absent = new Set([...new Set(words)].filter((word) => !isStock(word) && !all.includes(word)));
    const pieces = piecesOf(plain).filter((piece) => !piece.some((word) => absent.has(word)));
    const patterns = new Set(pieces.map(patternOf));
    return patterns.size > MAX_PIECES || (patterns.size > 0 && new RegExp([...patterns].join('|')).test(all));
  }

  private stringsContaining(phrase: string): readonly RequestString[] | undefined {
    if (!this.request || this.requestStrings().length > MAX_STRINGS) return undefined;
    if (!this.matches.has(phrase) && this.matches.size < MAX_SEARCHES) {
      const words = squeeze(phrase).replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
      const pattern = new RegExp(words.replaceAll(' ', '\\s+'), 'i');
      this.matches.set(
        phrase,
        this.requestStrings().filter(({ text }) => pattern.test(text)),
      );
    }
    return this.matches.get(phrase);
  }

  private requestStrings(): readonly RequestString[] {
    this.strings ??= stringsIn(this.request?.bytes().toString() ?? '');
    return this.strings;
  }
}

export const squeeze = (text: string): string => text.replace(/\s+/g, ' ').trim();

/**
 * The words at each end of a name that no escaping would alter. In an error they could combine with the
 * provider's own words to form a phrase that a rule matches.
 */
function edgesOf({ text, kind }: RequestString): string[] {
  if (kind !== 'name' || !SEVERAL_WORDS.test(text)) return [];
  const runs = (part: string) => part.trim().split(ESCAPABLE);
  const edges = [runs(text.slice(0, HEAD_CHARS))[0], runs(text.slice(-HEAD_CHARS)).at(-1)];
  return edges.map((edge = '') => squeeze(edge)).filter((edge) => SEVERAL_WORDS.test(edge));
}

/** Every distinct string in some JSON. Parsing it would lose the first of a repeated field. */
function stringsIn(json: string): RequestString[] {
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
    if (found.name.size + found.prose.size + found.model.size > MAX_STRINGS) break;
    previous = text;
    previousEnd = end;
  }
  return (['name', 'prose', 'model'] as const).flatMap((kind) =>
    [...found[kind]].map((text) => ({ text, kind })),
  );
}
