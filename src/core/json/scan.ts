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
}

export interface Outline extends Traits {
  length: number;
  /** The offset of the opening brace. */
  opening: number;
  members: Member[];
}

const MAX_DEPTH = 500;
const MAX_FIELDS = 1000;
const NO_KEY = -1;

const SPACE = 0x20;
const QUOTE = 0x22;
const COMMA = 0x2c;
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
    traits: 0,
    mediaBytes: 0,
    mediaCount: 0,
  };
  // Three offsets for each object or list that is open: its key's start and end, and its own start.
  const open: number[] = [];
  let keyStart = NO_KEY;
  let keyEnd = NO_KEY;
  let at = opening;

  for (;;) {
    if (keyStart !== NO_KEY) {
      if (bytes[at] !== QUOTE) throw malformed(bytes, at);
      keyStart = at;
      keyEnd = skipString(bytes, at);
      at = next(bytes, keyEnd);
      if (bytes[at] !== COLON) throw malformed(bytes, at);
      at = next(bytes, at + 1);
    }

    let start = at;
    const first = bytes[at];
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
      at = first === QUOTE ? skipString(bytes, at) : skipLiteral(bytes, at);
    }

    // A value has ended, and so perhaps have the objects and lists around it.
    while (open.length > 0) {
      if (open.length === 3) addMember(outline, bytes, keyStart, keyEnd, start, at);
      else if (keyStart !== NO_KEY) noteTraits(outline, bytes, keyStart, keyEnd, start, at);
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
  { members }: Outline,
  bytes: Buffer,
  keyStart: number,
  keyEnd: number,
  start: number,
  end: number,
) {
  if (members.length >= MAX_FIELDS) throw new BadRequest(`The request has over ${MAX_FIELDS} fields.`);
  const hasItems = bytes[start] === OPEN_BRACKET && skipSpace(bytes, start + 1) < end - 1;
  members.push({ name: decode(bytes, keyStart, keyEnd) as string, keyStart, start, end, hasItems });
}
