import { type Steps, stretchesInSteps } from '../steps.js';
import type { Rope } from './rope.js';
import type { Outline } from './scan.js';
import { stringify } from './text.js';
import type { JsonObject } from './value.js';

// Smaller buffers are cheaper to join than to send one by one.
const SMALL_PACKET = 16 * 1024;

/** New text or bytes, or a range of the source. */
export type Piece = string | Buffer | [start: number, end: number];

// A list this long is serialised in stretches. V8 gives a string of 128 KB or more memory pages of its own,
// which costs as much as writing it.
const MIN_LONG_LIST = 100;
const serialised = new WeakMap<object, Buffer[]>();

/** Writes a long list ahead of `splice`, a stretch at a time. */
export function* serialiseList(list: readonly unknown[]): Steps<void> {
  if (list.length < MIN_LONG_LIST) return;
  const stretches = yield* stretchesInSteps(list, (stretch) => Buffer.from(stringify(stretch)));
  // Joins the stretches into one list: each loses its closing bracket, and each but the first has a comma
  // for its opening one.
  const parts = stretches.map((bytes, index) => bytes.fill(index > 0 ? ',' : '[', 0, 1).subarray(0, -1));
  serialised.set(list, [...parts, Buffer.from(']')]);
}

const piecesOf = (value: unknown): Piece[] =>
  (Array.isArray(value) && serialised.get(value)) || [stringify(value)];

/** The pieces of a JSON object with some of its fields set, or dropped where the edit is `undefined`. */
export function splice({ members, opening, length }: Outline, edits: JsonObject): Piece[] {
  const pieces: Piece[] = [];
  let copied = 0;
  let previousEnd = 0;
  let anyKept = false;
  for (const { name, keyStart, start, end } of members) {
    if (!anyKept && previousEnd > 0) copied = keyStart;
    if (!Object.hasOwn(edits, name)) {
      anyKept = true;
    } else if (
      edits[name] === undefined ||
      members.some((later) => later.name === name && later.start > start)
    ) {
      // A repeated field is written only in its last place, or a short request could stand for a huge one.
      // A dropped field takes the comma before it, or the one after it if it led the object.
      pieces.push([copied, anyKept ? previousEnd : keyStart]);
      copied = end;
    } else {
      pieces.push([copied, start], ...piecesOf(edits[name]));
      copied = end;
      anyKept = true;
    }
    previousEnd = end;
  }
  for (const name in edits) {
    if (edits[name] === undefined || members.some((member) => member.name === name)) continue;
    const tail = previousEnd || opening + 1;
    pieces.push([copied, tail], `${anyKept ? ',' : ''}${JSON.stringify(name)}:`, ...piecesOf(edits[name]));
    copied = tail;
    anyKept = true;
  }
  pieces.push([copied, length]);
  return pieces;
}

export function asOneBuffer(source: Buffer, pieces: Piece[]): Buffer {
  let size = 0;
  for (const piece of pieces) size += Array.isArray(piece) ? piece[1] - piece[0] : Buffer.byteLength(piece);
  const bytes = Buffer.allocUnsafe(size);
  let at = 0;
  for (const piece of pieces) {
    if (Array.isArray(piece)) at += source.copy(bytes, at, piece[0], piece[1]);
    else at += typeof piece === 'string' ? bytes.write(piece, at) : piece.copy(bytes, at);
  }
  return bytes;
}

/** The same bytes as a few buffers, with only the small pieces copied. */
export function asPackets(source: Rope, pieces: Piece[]): Buffer[] {
  const packets: Buffer[] = [];
  let small: Buffer[] = [];
  const joinSmall = () => {
    if (small.length > 0) packets.push(Buffer.concat(small));
    small = [];
  };
  for (const piece of pieces) {
    const given = typeof piece === 'string' ? Buffer.from(piece) : piece;
    for (const buffer of Array.isArray(given) ? source.views(...given) : [given]) {
      if (buffer.length >= SMALL_PACKET) joinSmall();
      (buffer.length < SMALL_PACKET ? small : packets).push(buffer);
    }
  }
  joinSmall();
  return packets;
}
