import { BadRequest, decode, malformed, skipLiteral, skipSpace, skipString } from './json-bytes.js';

/** Where one top-level field lies in the bytes. */
export interface Member {
  name: string;
  keyStart: number;
  start: number;
  end: number;
  /** It is a list with something in it. */
  hasItems: boolean;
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
  length: number;
  /** The offset of the opening brace. */
  opening: number;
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

const QUOTE = 0x22;
const COMMA = 0x2c;
const COLON = 0x3a;
const OPEN_BRACKET = 0x5b;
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

// Every nested key is looked up, so the table goes by what costs least to read: its length and its two ends.
function shapeOf(bytes: Buffer, start: number, end: number): number {
  return (((end - start) & 31) << 5) | (((bytes[start] as number) + (bytes[end - 1] as number)) & 31);
}

const watchedByShape = Array.from<{ key: Buffer; trait: Trait } | undefined>({ length: 1024 });
for (const [name, trait] of Object.entries(WATCHED_KEYS)) {
  const key = Buffer.from(name);
  const shape = shapeOf(key, 0, key.length);
  if (watchedByShape[shape]) throw new Error(`Another watched key has the shape of "${name}".`);
  watchedByShape[shape] = { key, trait };
}

/** Checks the structure of a JSON object and finds its fields, at a fraction of the cost of parsing it. */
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
  const end = skipSpace(bytes, skipObject(bytes, opening, 1, outline));
  if (end < bytes.length) throw malformed(bytes, end);
  return outline;
}

function skipValue(bytes: Buffer, at: number, depth: number, outline: Outline): number {
  const first = bytes[at];
  if (first === QUOTE) return skipString(bytes, at);
  if (depth >= MAX_DEPTH) throw new BadRequest(`The request body nests over ${MAX_DEPTH} levels deep.`);
  if (first === OPEN_BRACE) return skipObject(bytes, at, depth + 1, outline);
  return first === OPEN_BRACKET ? skipList(bytes, at, depth + 1, outline) : skipLiteral(bytes, at);
}

function skipObject(bytes: Buffer, from: number, depth: number, outline: Outline): number {
  let at = skipSpace(bytes, from + 1);
  if (bytes[at] === CLOSE_BRACE) return at + 1;
  for (;;) {
    if (bytes[at] !== QUOTE) throw malformed(bytes, at);
    const keyEnd = skipString(bytes, at);
    const colon = skipSpace(bytes, keyEnd);
    if (bytes[colon] !== COLON) throw malformed(bytes, colon);
    const start = skipSpace(bytes, colon + 1);
    const end = skipValue(bytes, start, depth, outline);
    if (depth === 1) addMember(bytes, at, keyEnd, start, end, outline);
    else noteTrait(bytes, traitOfKey(bytes, at + 1, keyEnd - 1), start, end, outline);
    at = skipSpace(bytes, end);
    if (bytes[at] === CLOSE_BRACE) return at + 1;
    if (bytes[at] !== COMMA) throw malformed(bytes, at);
    at = skipSpace(bytes, at + 1);
  }
}

function skipList(bytes: Buffer, from: number, depth: number, outline: Outline): number {
  let at = skipSpace(bytes, from + 1);
  if (bytes[at] === CLOSE_BRACKET) return at + 1;
  for (;;) {
    at = skipSpace(bytes, skipValue(bytes, at, depth, outline));
    if (bytes[at] === CLOSE_BRACKET) return at + 1;
    if (bytes[at] !== COMMA) throw malformed(bytes, at);
    at = skipSpace(bytes, at + 1);
  }
}

function addMember(
  bytes: Buffer,
  keyStart: number,
  keyEnd: number,
  start: number,
  end: number,
  { members }: Outline,
) {
  if (members.length >= MAX_FIELDS) throw new BadRequest(`The request has over ${MAX_FIELDS} fields.`);
  const hasItems = bytes[start] === OPEN_BRACKET && skipSpace(bytes, start + 1) < end - 1;
  members.push({ name: decode(bytes, keyStart, keyEnd) as string, keyStart, start, end, hasItems });
}

function noteTrait(bytes: Buffer, trait: number, start: number, end: number, outline: Outline): void {
  if (trait === 0 || (trait === Trait.developerRole && bytes[start + 1] !== LETTER_D)) return;
  outline.traits |= trait;
  if (trait === Trait.toolResults && end - start - 2 > LONGEST_TOOL_ID) outline.traits |= Trait.longToolId;
  if (trait === Trait.media && end - start > SHORTEST_MEDIA) {
    outline.mediaBytes += end - start;
    outline.mediaCount++;
  }
}

function traitOfKey(bytes: Buffer, start: number, end: number): number {
  const watched = watchedByShape[shapeOf(bytes, start, end)];
  if (watched?.key.length !== end - start) return 0;
  for (let at = start; at < end; at++) if (bytes[at] !== watched.key[at - start]) return 0;
  return watched.trait;
}
