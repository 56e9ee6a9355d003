// Hashes of the first and last items of a JSON list, read from its bytes. The items between them are never touched.
import { skipSpace, skipString } from './bytes.js';

const QUOTE = 0x22;
const COMMA = 0x2c;
const COLON = 0x3a;
const OPEN_BRACKET = 0x5b;
const BACKSLASH = 0x5c;
const OPEN_BRACE = 0x7b;
const CLOSE_BRACE = 0x7d;

const FNV_OFFSET = 0x811c9dc5;
const FNV_PRIME = 0x01000193;
/** A longer string is known by its length, and by this many bytes at each end. */
const SAMPLE_BYTES = 96;
/**
 * Clients move their cache marks on with each turn, and some rewrite a plain text as a block to hold one. The values
 * of these keys are skipped, so that a message has the same hash either way.
 */
const SKIPPED_KEYS = ['"type"', '"role"', '"ttl"', '"scope"'].map((key) => Buffer.from(key));

/** The hashes of up to `count` objects at the start of a list. A lone string counts as a list of one. */
export function firstItems(json: Buffer, count: number): number[] {
  if (json[0] === QUOTE) return [mix(FNV_OFFSET, json, 0, json.length)];
  const hashes: number[] = [];
  for (let at = 0; hashes.length < count && (json[at] === OPEN_BRACKET || json[at] === COMMA); ) {
    const start = skipSpace(json, at + 1);
    if (json[start] !== OPEN_BRACE) break;
    const { hash, end } = readObject(json, start);
    hashes.push(hash);
    at = skipSpace(json, end);
  }
  return hashes;
}

/** The hashes of a list's objects, the last first. Each is read only when it is asked for. */
export function* lastItems(json: Buffer): Generator<number, undefined> {
  if (json[0] === QUOTE) yield* firstItems(json, 1);
  if (json[0] !== OPEN_BRACKET) return;
  for (let at = json.length - 1; at > 0; ) {
    const closing = byteBefore(json, at);
    if (json[closing] !== CLOSE_BRACE) return;
    const start = openingOf(json, closing);
    yield readObject(json, start).hash;
    at = byteBefore(json, start);
  }
}

/** Hashes the strings that an object holds at any depth, and finds its end. */
function readObject(json: Buffer, start: number): { hash: number; end: number } {
  let hash = FNV_OFFSET;
  let isSkipped = false;
  let depth = 0;
  let at = start;
  do {
    const byte = json[at];
    if (byte === QUOTE) {
      const from = at;
      at = skipString(json, from);
      if (json[skipSpace(json, at)] === COLON) isSkipped = isSkippedKey(json, from, at);
      else if (!isSkipped) hash = mix(hash, json, from, at);
    } else {
      if (byte === OPEN_BRACE) depth++;
      else if (byte === CLOSE_BRACE) depth--;
      at++;
    }
  } while (depth > 0);
  return { hash, end: at };
}

const isSkippedKey = (json: Buffer, start: number, end: number) =>
  SKIPPED_KEYS.some(
    (key) => key.length === end - start && key.every((byte, at) => byte === json[start + at]),
  );

function mix(before: number, json: Buffer, start: number, end: number): number {
  let hash = Math.imul(before ^ (end - start), FNV_PRIME);
  for (let at = start; at < end; at++) {
    if (at === start + SAMPLE_BYTES) at = Math.max(at, end - SAMPLE_BYTES);
    hash = Math.imul(hash ^ (json[at] as number), FNV_PRIME);
  }
  return hash;
}

/** The offset of the last byte before `at` that is not white space. */
function byteBefore(json: Buffer, at: number): number {
  let before = at - 1;
  while ((json[before] as number) <= 0x20) before--;
  return before;
}

/** The offset of the brace that this one closes. */
function openingOf(json: Buffer, closing: number): number {
  let at = closing;
  for (let depth = 1; depth > 0; ) {
    const byte = json[--at];
    if (byte === CLOSE_BRACE) depth++;
    else if (byte === OPEN_BRACE) depth--;
    else if (byte === QUOTE) {
      // Every quote inside a string follows a backslash, and the quote that opens it never does.
      do at = json.lastIndexOf(QUOTE, at - 1);
      while (json[at - 1] === BACKSLASH);
    }
  }
  return at;
}
