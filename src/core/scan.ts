/** The request is at fault. Thrown from anywhere that reads one, and answered with a 400. */
export class BadRequest extends Error {}

/** Where one top-level field lies in the bytes. */
export interface Member {
  name: string;
  keyStart: number;
  start: number;
  end: number;
}

/** Things that may be nested in a body. The scan notes them, so that a body without them is never parsed. */
export const Trait = {
  developerRole: 1,
  toolResults: 2,
  longToolId: 4,
  reasoningFields: 8,
  vendorFields: 16,
  media: 32,
} as const;

export type Trait = (typeof Trait)[keyof typeof Trait];

export interface Outline {
  members: Member[];
  traits: number;
  /** Bytes of inline images, audio and files, which cost far fewer tokens than text of that size. */
  mediaBytes: number;
  mediaCount: number;
}

const MAX_DEPTH = 500;
const MAX_FIELDS = 1000;
const LONGEST_TOOL_ID = 40;
const SHORTEST_MEDIA = 2048;
// Below this length a loop beats the call into native code.
const SHORT_STRING = 32;
const LITERAL = /^(?:true|false|null|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?)$/;

const QUOTE = 0x22;
const COMMA = 0x2c;
const COLON = 0x3a;
const OPEN_BRACKET = 0x5b;
const BACKSLASH = 0x5c;
const CLOSE_BRACKET = 0x5d;
const LETTER_D = 0x64;
const OPEN_BRACE = 0x7b;
const CLOSE_BRACE = 0x7d;

const WATCHED_KEYS: Record<string, Trait> = {
  role: Trait.developerRole,
  tool_call_id: Trait.toolResults,
  reasoning: Trait.reasoningFields,
  reasoning_content: Trait.reasoningFields,
  reasoning_details: Trait.reasoningFields,
  cache_control: Trait.vendorFields,
  extra_content: Trait.vendorFields,
  thinking_blocks: Trait.vendorFields,
  image_url: Trait.media,
  input_audio: Trait.media,
  file: Trait.media,
  file_data: Trait.media,
};

const watchedByLength = Array.from({ length: 20 }, (_, length) =>
  Object.entries(WATCHED_KEYS)
    .filter(([name]) => name.length === length)
    .map(([name, trait]) => ({ key: Buffer.from(name), trait })),
);

/** Checks the structure of a JSON object and finds its fields, at a fraction of the cost of parsing it. */
export function scan(bytes: Buffer): Outline {
  const scanner = new Scanner(bytes);
  const start = scanner.skipSpace(0);
  if (bytes[start] !== OPEN_BRACE) throw new BadRequest('The request body must be a JSON object.');
  const end = scanner.skipSpace(scanner.object(start, 1));
  if (end < bytes.length) throw scanner.malformed(end);
  return scanner;
}

/** Each method takes the offset where its part starts, and returns the offset after it. */
class Scanner implements Outline {
  members: Member[] = [];
  traits = 0;
  mediaBytes = 0;
  mediaCount = 0;

  constructor(private readonly bytes: Buffer) {}

  skipSpace(from: number): number {
    const { bytes } = this;
    for (let at = from; at < bytes.length; at++) {
      const byte = bytes[at] as number;
      if (byte > 0x20 || (byte !== 0x20 && byte !== 0x0a && byte !== 0x0d && byte !== 0x09)) return at;
    }
    return bytes.length;
  }

  object(from: number, depth: number): number {
    const { bytes } = this;
    let at = this.skipSpace(from + 1);
    if (bytes[at] === CLOSE_BRACE) return at + 1;
    for (;;) {
      if (bytes[at] !== QUOTE) throw this.malformed(at);
      const keyEnd = this.string(at);
      const colon = this.skipSpace(keyEnd);
      if (bytes[colon] !== COLON) throw this.malformed(colon);
      const start = this.skipSpace(colon + 1);
      const end = this.value(start, depth);
      if (depth === 1) this.addMember(at, keyEnd, start, end);
      else this.noteTrait(at + 1, keyEnd - 1, start, end);
      at = this.skipSpace(end);
      if (bytes[at] === CLOSE_BRACE) return at + 1;
      if (bytes[at] !== COMMA) throw this.malformed(at);
      at = this.skipSpace(at + 1);
    }
  }

  malformed(at: number): BadRequest {
    const where = at < this.bytes.length ? `unexpected character at byte ${at}` : 'it ends too early';
    return new BadRequest(`The request body is not valid JSON: ${where}.`);
  }

  private value(at: number, depth: number): number {
    const first = this.bytes[at];
    if (first === QUOTE) return this.string(at);
    if (depth >= MAX_DEPTH) throw new BadRequest(`The request body nests over ${MAX_DEPTH} levels deep.`);
    if (first === OPEN_BRACE) return this.object(at, depth + 1);
    return first === OPEN_BRACKET ? this.array(at, depth + 1) : this.literal(at);
  }

  private array(from: number, depth: number): number {
    const { bytes } = this;
    let at = this.skipSpace(from + 1);
    if (bytes[at] === CLOSE_BRACKET) return at + 1;
    for (;;) {
      at = this.skipSpace(this.value(at, depth));
      if (bytes[at] === CLOSE_BRACKET) return at + 1;
      if (bytes[at] !== COMMA) throw this.malformed(at);
      at = this.skipSpace(at + 1);
    }
  }

  private string(from: number): number {
    const { bytes } = this;
    let at = from + 1;
    for (;;) {
      for (const stop = Math.min(at + SHORT_STRING, bytes.length); at < stop; at++) {
        const byte = bytes[at];
        if (byte === QUOTE) return at + 1;
        if (byte === BACKSLASH) at++;
      }
      const quote = bytes.indexOf(QUOTE, at);
      if (quote < 0) throw this.malformed(bytes.length);
      let escapes = 0;
      while (bytes[quote - escapes - 1] === BACKSLASH) escapes++;
      if (escapes % 2 === 0) return quote + 1;
      at = quote + 1;
    }
  }

  private literal(from: number): number {
    const { bytes } = this;
    let text = '';
    for (let at = from; at < bytes.length && text.length < 1024; at++) {
      const byte = bytes[at] as number;
      if (byte <= 0x20 || byte === COMMA || byte === CLOSE_BRACE || byte === CLOSE_BRACKET) break;
      text += String.fromCharCode(byte);
    }
    if (!LITERAL.test(text)) throw this.malformed(from);
    return from + text.length;
  }

  private addMember(keyStart: number, keyEnd: number, start: number, end: number): void {
    if (this.members.length >= MAX_FIELDS) throw new BadRequest(`The request has over ${MAX_FIELDS} fields.`);
    this.members.push({ name: decode(this.bytes, keyStart, keyEnd) as string, keyStart, start, end });
  }

  private noteTrait(keyStart: number, keyEnd: number, start: number, end: number): void {
    const trait = this.traitOfKey(keyStart, keyEnd);
    if (trait === 0 || (trait === Trait.developerRole && this.bytes[start + 1] !== LETTER_D)) return;
    this.traits |= trait;
    if (trait === Trait.toolResults && end - start - 2 > LONGEST_TOOL_ID) this.traits |= Trait.longToolId;
    if (trait === Trait.media && end - start > SHORTEST_MEDIA) {
      this.mediaBytes += end - start;
      this.mediaCount++;
    }
  }

  private traitOfKey(start: number, end: number): number {
    const watched = watchedByLength[end - start];
    if (!watched) return 0;
    for (const { key, trait } of watched) {
      let same = 0;
      while (same < key.length && key[same] === this.bytes[start + same]) same++;
      if (same === key.length) return trait;
    }
    return 0;
  }
}

/** The JSON value between two offsets. */
export function decode(bytes: Buffer, start: number, end: number): unknown {
  if (bytes[start] === QUOTE && end - start <= SHORT_STRING) {
    const text = plainText(bytes, start + 1, end - 1);
    if (text !== undefined) return text;
  }
  try {
    return JSON.parse(bytes.toString('utf8', start, end));
  } catch {
    // The scan passes over the insides of strings, so a bad escape surfaces only here.
    throw new BadRequest(`The request body is not valid JSON: bad string after byte ${start}.`);
  }
}

/** Field and model names are short ASCII, which is quicker to read here than through a decoder. */
function plainText(bytes: Buffer, start: number, end: number): string | undefined {
  let text = '';
  for (let at = start; at < end; at++) {
    const byte = bytes[at] as number;
    if (byte < 0x20 || byte > 0x7e || byte === BACKSLASH) return undefined;
    text += String.fromCharCode(byte);
  }
  return text;
}
