/** Text is compared without its white space, which a model does not copy faithfully. */
export const withoutSpace = (text: string): string => text.replace(/\s+/g, '');

/** The shortest shift that lays a text on itself, by Knuth-Morris-Pratt. */
export function periodOf(text: string): number {
  const borders = new Int32Array(text.length);
  let border = 0;
  for (let at = 1; at < text.length; at++) {
    while (border > 0 && text[at] !== text[border]) border = borders[border - 1] as number;
    if (text[at] === text[border]) border++;
    borders[at] = border;
  }
  return text.length - border;
}

/** It says the same thing twice or more, as equal rows do. */
export const isRepetition = (text: string): boolean => periodOf(text) * 2 <= text.length;
