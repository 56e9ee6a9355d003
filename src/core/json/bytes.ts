// JSON's smallest parts, read straight from bytes. Each `skip` takes the offset where its part starts,
// and returns the offset after it.

/** The request is at fault. Thrown from anywhere that reads one, and answered with a 400. */
export class BadRequest extends Error {}

// Below this length a loop beats the call into native code.
const SHORT_STRING = 28;
const MAX_LITERAL = 1024;
const LITERAL = /^(?:true|false|null|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?)$/;
const NULL = Buffer.from('null').readInt32LE();

const SPACE = 0x20;
const QUOTE = 0x22;
const COMMA = 0x2c;
const DIGIT_0 = 0x30;
const LETTER_U = 0x75;
const BACKSLASH = 0x5c;
const CLOSE_BRACKET = 0x5d;
const CLOSE_BRACE = 0x7d;

export function malformed(bytes: Buffer, at: number): BadRequest {
  const where = at < bytes.length ? `unexpected character at byte ${at}` : 'it ends too early';
  return new BadRequest(`The request body is not valid JSON: ${where}.`);
}

export function skipSpace(bytes: Buffer, from: number): number {
  let at = from;
  while (at < bytes.length && isSpace(bytes[at] as number)) at++;
  return at;
}

const isSpace = (byte: number) =>
  byte <= SPACE && (byte === SPACE || byte === 0x0a || byte === 0x0d || byte === 0x09);

/** Notes in `found` an escaped letter near the string's start, which would hide a name from a search of the bytes. */
export function skipString(bytes: Buffer, from: number, found?: { hasEscapedNames: boolean }): number {
  let at = from + 1;
  for (const stop = Math.min(at + SHORT_STRING, bytes.length); at < stop; ) {
    const byte = bytes[at++];
    if (byte === QUOTE) return at;
    if (byte !== BACKSLASH) continue;
    if (bytes[at] === LETTER_U && found?.hasEscapedNames === false)
      found.hasEscapedNames = escapesNameCharacter(bytes, at);
    at++;
  }
  return skipLongString(bytes, at);
}

/** Encoders often escape `<` or `é`, but none needs to escape a character that a field's name could have. */
function escapesNameCharacter(bytes: Buffer, at: number): boolean {
  const isAscii = bytes[at + 1] === DIGIT_0 && bytes[at + 2] === DIGIT_0;
  return (
    isAscii &&
    /[\w.-]/.test(String.fromCharCode(Number.parseInt(bytes.toString('latin1', at + 3, at + 5), 16)))
  );
}

function skipLongString(bytes: Buffer, at: number): number {
  for (let quote = bytes.indexOf(QUOTE, at); quote >= 0; quote = bytes.indexOf(QUOTE, quote + 1)) {
    let escapes = 0;
    while (bytes[quote - escapes - 1] === BACKSLASH) escapes++;
    if (escapes % 2 === 0) return quote + 1;
  }
  throw malformed(bytes, bytes.length);
}

/** A number, `true`, `false` or `null`. */
export function skipLiteral(bytes: Buffer, from: number): number {
  if (from + 4 < bytes.length && bytes.readInt32LE(from) === NULL) return from + 4;
  let text = '';
  for (let at = from; at < bytes.length && text.length < MAX_LITERAL; at++) {
    const byte = bytes[at] as number;
    if (byte <= SPACE || byte === COMMA || byte === CLOSE_BRACE || byte === CLOSE_BRACKET) break;
    text += String.fromCharCode(byte);
  }
  if (!LITERAL.test(text)) throw malformed(bytes, from);
  return from + text.length;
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
    throw new BadRequest(
      'The request body is not valid JSON: a string holds a bad escape or a control character.',
    );
  }
}

/** Field and model names are short ASCII, which is quicker to read here than through a decoder. */
function plainText(bytes: Buffer, start: number, end: number): string | undefined {
  let text = '';
  for (let at = start; at < end; at++) {
    const byte = bytes[at] as number;
    if (byte < SPACE || byte > 0x7e || byte === BACKSLASH) return undefined;
    text += String.fromCharCode(byte);
  }
  return text;
}
