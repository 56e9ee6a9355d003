import { estimatePart, estimateText, type Part, type Turn, textPart } from '../../../src/core/index.js';

const NOTICE_TOKENS = 25;
const HEAD_SHARE = 0.6;

const splitsPair = (text: string, at: number): boolean => (text.charCodeAt(at) & 0xfc00) === 0xdc00;

/** A slice that never holds half of a surrogate pair, which providers refuse. */
export function slice(text: string, start: number, end = text.length): string {
  return text.slice(splitsPair(text, start) ? start - 1 : start, splitsPair(text, end) ? end - 1 : end);
}

/** The most characters, of up to `length`, whose `part` fits in `tokens`. */
function fitting(length: number, tokens: number, part: (length: number) => string): number {
  let low = 0;
  // No character costs under a twentieth of a token.
  let high = Math.min(length, Math.floor(tokens * 20));
  while (high - low > Math.max(1, low / 100)) {
    const middle = Math.ceil((low + high) / 2);
    if (estimateText(part(middle)) <= tokens) low = middle;
    else high = middle;
  }
  return low;
}

/** A text's two ends, in `tokens` or fewer, around a notice of what is missing. */
export function withoutMiddle(text: string, tokens: number): string {
  const room = Math.max(0, tokens - NOTICE_TOKENS);
  const head = fitting(text.length, room * HEAD_SHARE, (length) => text.slice(0, length));
  const tail = fitting(text.length - head, room * (1 - HEAD_SHARE), (length) => text.slice(-length));
  const notice = `[… ${text.length - head - tail} characters omitted to fit the context window …]`;
  return `${slice(text, 0, head)}\n${notice}\n${slice(text, text.length - tail)}`;
}

/** The text of these parts, with a notice for each picture or file. */
export function wordsIn(parts: readonly Part[]): string {
  return parts
    .flatMap((part) =>
      part.kind === 'text' ? part.text : part.kind === 'media' ? '[attachment omitted]' : [],
    )
    .join('\n');
}

/** Clips a turn's tool results so that the whole turn fits in `tokens`. Its other parts stay whole. */
export function clipResults({ native: _, ...turn }: Turn, tokens: number): Turn {
  const sizes = turn.parts.map(estimatePart);
  const isResult = (place: number) => turn.parts[place]?.kind === 'tool-result';
  const room = sizes.reduce((left, size, place) => (isResult(place) ? left : left - size), tokens);
  const cap = Math.max(
    NOTICE_TOKENS,
    fairCap(
      sizes.filter((_, place) => isResult(place)),
      room,
    ),
  );
  const parts = turn.parts.map((part, place) => {
    if (part.kind !== 'tool-result' || (sizes[place] as number) <= cap) return part;
    const text = wordsIn(part.parts);
    const clipped = estimateText(text) <= cap ? text : withoutMiddle(text, cap);
    return { ...part, native: undefined, parts: [textPart(clipped)] };
  });
  return { ...turn, parts };
}

/** The highest cap on each of `sizes` that keeps their sum within `room`. */
export function fairCap(sizes: readonly number[], room: number): number {
  let left = room;
  const ascending = Float64Array.from(sizes).sort();
  for (const [index, size] of ascending.entries()) {
    const share = left / (ascending.length - index);
    if (size > share) return Math.floor(share);
    left -= size;
  }
  return Number.POSITIVE_INFINITY;
}
