/**
 * Writes a pattern for error messages, which ignores case. Each line is one alternative.
 * `~` is up to 60 characters of plain words, `…` up to 120 of any kind, and `#name` captures a count.
 * Every repeat must be bounded, so that a search stays linear in the text.
 */
export function phrases(template: TemplateStringsArray, ...parts: string[]): RegExp {
  return compile(linesOf(template, parts).join('|'));
}

/**
 * Like `phrases`, but gives a separate pattern for each line, so that several lines may capture the same
 * name.
 */
export function eachOf(template: TemplateStringsArray, ...parts: string[]): RegExp[] {
  return linesOf(template, parts).map(compile);
}

function linesOf(template: TemplateStringsArray, parts: string[]): string[] {
  const lines = String.raw(template, ...parts).split('\n');
  return lines.map((line) => line.trim()).filter(Boolean);
}

function compile(source: string): RegExp {
  const expanded = source
    .replace(/#(window|prompt|output|total|cap)\b/g, String.raw`(?<$1>\d{1,3}(?:,\d{3}){1,3}(?!\d)|\d{1,10})`)
    .replaceAll('~', String.raw`[\w ,-]{0,60}?`)
    .replaceAll('…', '[^;]{0,120}?');
  return new RegExp(expanded, 'i');
}

/** A quotation mark of any kind, or none. */
export const Q = '[`\'"]?';
