import { printable } from '../../core/printable.js';

/** Something that was not carried over, or not as it was, and what to do about it. */
export interface Note {
  readonly place: string;
  readonly advice: string;
  /** It is known not to change where traffic goes, or what is checked or capped. */
  readonly isMinor?: boolean;
}

const MAJOR = 'READ FIRST. These may change where traffic goes, or what is checked or capped:';
const MINOR = 'These were left out or changed, with no effect on traffic, checks or caps:';

export const majorLines = (notes: readonly Note[]): string[] =>
  linesOf(
    MAJOR,
    notes.filter(({ isMinor }) => !isMinor),
  );

export const minorLines = (notes: readonly Note[]): string[] =>
  linesOf(
    MINOR,
    notes.filter(({ isMinor }) => isMinor),
  );

/** The same note on many models takes one line. */
function linesOf(heading: string, notes: readonly Note[]): string[] {
  const alike = new Map<string, { first: Note; places: Set<string> }>();
  for (const note of notes) {
    const kind = note.place.replace(/\[\d+\]/, '') + note.advice;
    if (!alike.has(kind)) alike.set(kind, { first: note, places: new Set() });
    alike.get(kind)?.places.add(note.place);
  }
  const lines = [...alike.values()].map(({ first: { place, advice }, places: { size } }) =>
    printable(`- ${place}${size > 1 ? ` (and ${size - 1} more)` : ''}: ${advice}`),
  );
  return lines.length > 0 ? [heading, ...lines] : [];
}
