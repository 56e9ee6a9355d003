import { printable } from '../../core/printable.js';
import { clipped } from '../status/text.js';

const MAX_NAMES = 5;
const MAX_LINES = 20;
const MAX_LINE_LENGTH = 800;

// Chat services agree on no escape, so what they would act on is replaced by a character that looks like it.
const LOOKALIKES: Record<string, string> = {
  ...{ '<': '‹', '>': '›', '[': '［', ']': '］' },
  ...{ '@': '＠', '#': '＃', '&': '＆', ':': '꞉', '.': '․' },
};
// The last two are the colon of a scheme and the dot of a domain.
const ACTIVE = /[<>[\]@#&]|:(?=\S)|\.(?=\p{L}{2})/gu;

/** One line that can mention no one and link to nothing, whatever names it holds. */
const inert = (line: string): string =>
  printable(clipped(line, MAX_LINE_LENGTH)).replace(ACTIVE, (character) => LOOKALIKES[character] as string);

export function messageOf(lines: readonly string[]): string {
  const rest = lines.length > MAX_LINES ? [`And ${lines.length - MAX_LINES} more.`] : [];
  return `Understudy: ${[...lines.slice(0, MAX_LINES), ...rest].map(inert).join('\n')}`;
}

/** "a, b and 3 more", with no name twice. */
export function listed(names: readonly string[]): string {
  const all = [...new Set(names)].sort();
  const shown = all.length > MAX_NAMES ? [...all.slice(0, MAX_NAMES), `${all.length - MAX_NAMES} more`] : all;
  return new Intl.ListFormat('en-GB').format(shown);
}
