// The search, by halves, for the simplifications that a target needs.
import { fieldOf, type Narrowing, SIMPLIFICATIONS, type Simplification } from '../../../src/core/index.js';

const ORDER = Object.keys(SIMPLIFICATIONS);
const rankOf = (name: Simplification) => ORDER.indexOf(fieldOf(name) ? 'betas' : name);

/** Each once, in the order in which they are put back. */
export const inOrder = (names: readonly Simplification[]): Simplification[] =>
  [...new Set(names)].sort((a, b) => rankOf(a) - rankOf(b));

export const allOf = ({ needed, suspects, untested }: Narrowing): Simplification[] => [
  ...needed,
  ...suspects,
  ...untested,
];

export const except = (
  names: readonly Simplification[],
  others: readonly Simplification[],
): Simplification[] => names.filter((name) => !others.includes(name));

/** What to put back next: half of the suspects, or with none left, all the rest. Empty once the search is over. */
export function nextTrial({ suspects, untested }: Narrowing): readonly Simplification[] {
  return suspects.length > 0 ? suspects.slice(0, Math.ceil(suspects.length / 2)) : untested;
}

export function afterSuccess(known: Narrowing, trial: readonly Simplification[]): Narrowing {
  return { ...known, suspects: except(known.suspects, trial), untested: except(known.untested, trial) };
}

/** A simplification counts as needed only once it has been tried alone, since the first refusal may have been chance. */
export function afterRefusal(known: Narrowing, trial: readonly Simplification[]): Narrowing {
  const untested = except([...known.suspects, ...known.untested], trial);
  return trial.length > 1
    ? { ...known, suspects: trial, untested }
    : { ...known, needed: [...known.needed, ...trial], suspects: [], untested };
}
