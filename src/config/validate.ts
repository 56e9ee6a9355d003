import { explain } from './issues.js';
import { type Path, type Problem, placeOf } from './problems.js';
import { type ConfigSpec, configSchema } from './schema/index.js';
import { setAt, valueAt } from './tree.js';
import { typed } from './variables.js';

export interface Verdict {
  /** With problems, this is what is left without the settings at fault. */
  readonly spec: ConfigSpec | undefined;
  readonly problems: readonly Problem[];
}

function parse(tree: unknown): Verdict {
  const { data, error } = configSchema.safeParse(tree, { error: () => ({ message: '' }) });
  return { spec: data, problems: explain(error?.issues ?? [], tree) };
}

/** What takes the place of a faulty value that other settings may refer to. Any other is left out. */
function standInFor([section, name, ...rest]: Path): unknown {
  if (name === undefined) return section === 'ledger' ? '?' : undefined;
  if (section === 'providers') return rest.length === 0 ? null : undefined;
  const isAmongTargets = rest.every(
    (step) => typeof step === 'number' || step === 'targets' || step === 'group',
  );
  if (section !== 'routes' || !isAmongTargets) return undefined;
  return typeof rest.at(-1) === 'number' ? '?/?' : ['?/?'];
}

/** The sound part of a config. It goes on to be resolved, so that one run finds the mistakes of both stages. */
function salvage(tree: unknown, problems: readonly Problem[], rounds = 5): ConfigSpec | undefined {
  // Where a required value is missing, what holds it is at fault.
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

  // A variable gives text. Reading it as a number only where text is refused keeps a key such as "007" whole.
  for (const { path } of asWritten.problems) {
    const value = valueAt(tree, path);
    if (typeof value === 'string') setAt(tree, path, typed(value));
  }
  const { spec, problems } = parse(tree);
  return { spec: spec ?? salvage(tree, problems), problems };
}
