import { printableLines } from '../../core/printable.js';
import type { Result } from './record.js';

const LABEL_WIDTH = 10;
const GAP = 3;
const MAX_LINES = 40;
const WIDE =
  /[\p{sc=Han}\p{sc=Hangul}\p{sc=Hiragana}\p{sc=Katakana}\p{Emoji_Presentation}\u3000-\u303f\uff01-\uff60]/u;

const ROWS: Record<string, (result: Result) => string | undefined> = {
  model: ({ model }) => model,
  outcome: ({ outcome, cache }) => (cache && cache !== 'miss' ? `${outcome} (cache: ${cache})` : outcome),
  time: ({ ms }) => `${Math.round(ms)} ms`,
  attempts: ({ attempts }) => attempts.map(attemptLine).join('\n') || 'none',
  error: ({ error }) => error && `${error.status ?? ''} ${error.code}: ${error.message}`.trim(),
  finish: ({ answer }) => answer?.finish,
  answer: ({ answer }) => answer && answer.text + (answer.truncated ? ' […]' : ''),
  tools: ({ answer }) => answer?.tool_calls?.map((call) => `${call.name}(${call.arguments})`).join('\n'),
};

function attemptLine({ target, result, injected }: Result['attempts'][number], at: number): string {
  return `${at + 1}. ${target ? `${target}: ` : ''}${result}${injected ? ' (injected)' : ''}`;
}

/** Two results in two columns, `width` characters across. */
export function sideBySide(recorded: Result, replayed: Result, width: number): string {
  const column = Math.max(20, Math.floor((width - LABEL_WIDTH - GAP) / 2));
  const row = (label: string, left = '', right = '') => {
    const [lefts, rights] = [wrap(left, column), wrap(right, column)];
    return Array.from({ length: Math.max(lefts.length, rights.length) }, (_, at) => {
      const first = lefts[at] ?? '';
      const padding = ' '.repeat(column + GAP - widthOf(first));
      return `${(at === 0 ? label : '').padEnd(LABEL_WIDTH)}${first}${padding}${rights[at] ?? ''}`.trimEnd();
    });
  };
  const rows = Object.entries(ROWS).flatMap(([label, cellOf]) => {
    const [left, right] = [cellOf(recorded), cellOf(replayed)];
    return left || right ? row(label, left || '-', right || '-') : [];
  });
  return [...row('', 'RECORDED', 'REPLAYED'), ...rows].join('\n');
}

function widthOf(text: string): number {
  let width = 0;
  for (const character of text) width += /\p{M}/u.test(character) ? 0 : WIDE.test(character) ? 2 : 1;
  return width;
}

/** Breaks between words where it can. */
function wrap(text: string, column: number): string[] {
  const lines: string[] = [];
  for (const paragraph of printableLines(text.replaceAll('\t', '  ').replaceAll('\r\n', '\n')).split('\n')) {
    let [line, width] = ['', 0];
    const words = paragraph.split(/(?= )/);
    for (const piece of words.flatMap((word) => (widthOf(word) > column ? [...word] : word))) {
      const overflows = width + widthOf(piece) > column;
      if (overflows) lines.push(line);
      line = overflows ? piece.trimStart() : line + piece;
      width = overflows ? widthOf(line) : width + widthOf(piece);
    }
    lines.push(line);
  }
  return lines.length > MAX_LINES ? [...lines.slice(0, MAX_LINES), '[more with --json]'] : lines;
}
