import { BadRequest, decode, malformed, skipLiteral, skipSpace, skipString } from './bytes.js';
import { noteTraits, type Traits } from './traits.js';

/** Where one top-level field lies in the bytes. */
export interface Member {
  name: string;
  keyStart: number;
  start: number;
  end: number;
  /** True if the value is a list that is not empty. */
  hasItems: boolean;
  /** The keys of all the objects inside the value. */
  keys: number;
  /** Those keys, and the items of its lists other than numbers. It measures the cost of parsing the value. */
  entries: number;
}

export interface Outline extends Traits {
  length: number;
  /** The offset of the opening brace. */
  opening: number;
  members: Member[];
  /** The `entries` of all the members. */
  entries: number;
  /** A key or a short value may be spelt with escapes, so neither the traits nor a search of the bytes can be trusted. */
  hasEscapedNames: boolean;
}

export const MAX_DEPTH = 500;
const MAX_FIELDS = 1000;
const NO_KEY = -1;

const SPACE = 0x20;
const QUOTE = 0x22;
const COMMA = 0x2c;
const DIGIT_9 = 0x39;
const COLON = 0x3a;
const OPEN_BRACKET = 0x5b;
const CLOSE_BRACKET = 0x5d;
const OPEN_BRACE = 0x7b;
const CLOSE_BRACE = 0x7d;

/** The next byte that is not white space. Most bodies have none. */
const next = (bytes: Buffer, at: number) => ((bytes[at] as number) > SPACE ? at : skipSpace(bytes, at));

/**
 * Checks the structure of a JSON object and finds its fields, at a fraction of the cost of parsing it.
 * It is one loop, with a stack of its own, because recursion took half as long again.
 */
export function scan(bytes: Buffer): Outline {
  const opening = skipSpace(bytes, 0);
  if (bytes[opening] !== OPEN_BRACE) throw new BadRequest('The request body must be a JSON object.');
  const outline: Outline = {
    length: bytes.length,
    opening,
    members: [],
    entries: 0,
    hasEscapedNames: false,
    traits: 0,
    mediaBytes: 0,
    mediaCount: 0,
  };
  // Three offsets for each object or list that is open: its key's start and end, and its own start.
  const open: number[] = [];
  let keyStart = NO_KEY;
  let keyEnd = NO_KEY;
  let at = opening;
  // These count within the present member, whose own key is among them.
  let keys = 0;
  let items = 0;

  for (;;) {
    if (keyStart !== NO_KEY) {
      if (bytes[at] !== QUOTE) throw malformed(bytes, at);
      keyStart = at;
      keyEnd = skipString(bytes, at, outline);
      keys++;
      at = next(bytes, keyEnd);
      if (bytes[at] !== COLON) throw malformed(bytes, at);
      at = next(bytes, at + 1);
    }

    let start = at;
    const first = bytes[at];
    if (keyStart === NO_KEY && open.length > 0 && (first === QUOTE || (first as number) > DIGIT_9)) items++;
    if (first === OPEN_BRACE || first === OPEN_BRACKET) {
      if (open.length >= 3 * MAX_DEPTH)
        throw new BadRequest(`The request body nests over ${MAX_DEPTH} levels deep.`);
      at = next(bytes, at + 1);
      if (bytes[at] !== (first === OPEN_BRACE ? CLOSE_BRACE : CLOSE_BRACKET)) {
        open.push(keyStart, keyEnd, start);
        keyStart = first === OPEN_BRACE ? at : NO_KEY;
        continue;
      }
      at++;
    } else {
      at = first === QUOTE ? skipString(bytes, at, outline) : skipLiteral(bytes, at);
    }

    // A value has ended, and so perhaps have the objects and lists around it.
    while (open.length > 0) {
      if (open.length === 3) {
        addMember(outline, bytes, keyStart, keyEnd, start, at, keys - 1, items);
        keys = items = 0;
      } else if (keyStart !== NO_KEY) noteTraits(outline, bytes, keyStart, keyEnd, start, at);
      at = next(bytes, at);
      if (bytes[at] === COMMA) break;
      if (bytes[at] !== (keyStart === NO_KEY ? CLOSE_BRACKET : CLOSE_BRACE)) throw malformed(bytes, at);
      at++;
      start = open.pop() as number;
      keyEnd = open.pop() as number;
      keyStart = open.pop() as number;
    }
    if (open.length === 0) break;
    at = next(bytes, at + 1);
  }

  at = skipSpace(bytes, at);
  if (at < bytes.length) throw malformed(bytes, at);
  return outline;
}

function addMember(
  outline: Outline,
  bytes: Buffer,
  keyStart: number,
  keyEnd: number,
  start: number,
  end: number,
  keys: number,
  items: number,
) {
  const { members } = outline;
  if (members.length >= MAX_FIELDS) throw new BadRequest(`The request has over ${MAX_FIELDS} fields.`);
  const hasItems = bytes[start] === OPEN_BRACKET && skipSpace(bytes, start + 1) < end - 1;
  const name = decode(bytes, keyStart, keyEnd) as string;
  members.push({ name, keyStart, start, end, hasItems, keys, entries: keys + items });
  outline.entries += keys + items;
}
