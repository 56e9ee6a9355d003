import { explain } from './issues.js';
import { type Path, type Problem, placeOf } from './problems.js';
import { type ConfigSpec, configSchema } from './schema/index.js';
import { setAt, valueAt } from './tree.js';
import { typed } from './variables.js';

export interface Verdict {
  /** The parsed config. If there are problems, it lacks the settings that are at fault. */
  readonly spec: ConfigSpec | undefined;
  readonly problems: readonly Problem[];
}

function parse(tree: unknown): Verdict {
  const { data, error } = configSchema.safeParse(tree, { error: () => ({ message: '' }) });
  return { spec: data, problems: explain(error?.issues ?? [], tree) };
}

/**
 * A placeholder for a faulty value that other settings may refer to, so that they are not reported too. Any
 * other faulty value is removed.
 */
function standInFor([section, name, ...rest]: Path): unknown {
  if (name === undefined) return section === 'ledger' ? '?' : undefined;
  if (section === 'providers') return rest.length === 0 ? null : undefined;
  const isAmongTargets = rest.every(
    (step) => typeof step === 'number' || step === 'targets' || step === 'group',
  );
  if (section !== 'routes' || !isAmongTargets) return undefined;
  return typeof rest.at(-1) === 'number' ? '?/?' : ['?/?'];
}

/**
 * Removes the faulty settings and parses the rest. That is then resolved, so that one run reports the
 * mistakes of both stages.
 */
function salvage(tree: unknown, problems: readonly Problem[], rounds = 5): ConfigSpec | undefined {
  // If a required value is missing, the mapping that should hold it is removed.
  const faults = problems
    .map(placeOf)
    .map((place) => (valueAt(tree, place) === undefined ? place.slice(0, -1) : place));
  for (const place of faults) setAt(tree, place, standInFor(place));
  const rest = parse(tree);
  return rest.spec ?? (rounds > 1 ? salvage(tree, rest.problems, rounds - 1) : undefined);
}

/** Checks the shape of `tree`, which it may change. */
export function validate(tree: unknown): Verdict {
  const asWritten = parse(tree);
  if (asWritten.spec) return asWritten;

  // A variable's value is always text. It is converted to a number or a boolean only where text was refused,
  // so that a key such as "007" stays as it is.
  for (const { path } of asWritten.problems) {
    const value = valueAt(tree, path);
    if (typeof value === 'string') setAt(tree, path, typed(value));
  }
  const { spec, problems } = parse(tree);
  return { spec: spec ?? salvage(tree, problems), problems };
}
