import fc from 'fast-check';

/** Arbitrary places to cut at. */
export const cuts = fc.array(fc.nat(), { maxLength: 30, size: 'max' });

/** A string or Buffer in pieces, none of them empty. */
export function cutAt(whole, places) {
  const ends = [...new Set([...places.map((place) => place % (whole.length + 1)), whole.length])].sort(
    (a, b) => a - b,
  );
  return ends.map((end, index) => whole.slice(ends[index - 1] ?? 0, end)).filter((piece) => piece.length > 0);
}
