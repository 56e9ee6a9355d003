import type { Path } from './problems.js';

type Branch = Record<PropertyKey, unknown>;

const isBranch = (value: unknown): value is Branch => typeof value === 'object' && value !== null;

export const isMapping = (value: unknown): value is Branch => isBranch(value) && !Array.isArray(value);

export function valueAt(tree: unknown, path: Path): unknown {
  return path.reduce((value, step) => (isBranch(value) ? value[step] : undefined), tree);
}

/** Setting `undefined` removes the entry. */
export function setAt(tree: unknown, path: Path, value: unknown): void {
  const parent = valueAt(tree, path.slice(0, -1));
  const step = path.at(-1);
  if (!isBranch(parent) || step === undefined) return;
  if (value === undefined) delete parent[step];
  else parent[step] = value;
}
