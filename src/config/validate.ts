import { explain } from './issues.js';
import { type Problem, placeOf } from './problems.js';
import { type ConfigSpec, configSchema } from './schema.js';
import { setAt, valueAt } from './tree.js';
import { typed } from './variables.js';

export interface Verdict {
  /** With problems, this is what is left without the settings at fault, if that can stand alone. */
  readonly spec: ConfigSpec | undefined;
  readonly problems: readonly Problem[];
}

function parse(tree: unknown): Verdict {
  const { data, error } = configSchema.safeParse(tree, { error: () => ({ message: '' }) });
  return { spec: data, problems: explain(error?.issues ?? [], tree) };
}

/** Checks the shape of `tree`, which it may change. */
export function validate(tree: unknown): Verdict {
  const asWritten = parse(tree);
  if (asWritten.spec) return asWritten;

  // A variable gives text. Reading it as a number only where text is refused keeps a key such as "007" whole.
  for (const { path } of asWritten.problems) {
    const value = valueAt(tree, path);
    if (typeof value === 'string') setAt(tree, path, typed(value));
  }
  const { spec, problems } = parse(tree);
  if (spec) return { spec, problems };

  // What is sound goes on to be resolved, so that one run finds the mistakes of both stages.
  for (const problem of problems) {
    const place = placeOf(problem);
    const isWholeProvider = place.length === 2 && place[0] === 'providers';
    setAt(tree, place, isWholeProvider ? null : undefined);
  }
  return { spec: parse(tree).spec, problems };
}
