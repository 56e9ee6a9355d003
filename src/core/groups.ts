/** A list that is not empty. */
export type Some<T> = [T, ...T[]];

/** Puts together the items that have the same id. The groups come in the order of their first items. */
export function groupBy<T>(items: Iterable<T>, idOf: (item: T) => string): Map<string, Some<T>> {
  const groups = new Map<string, Some<T>>();
  for (const item of items) {
    const id = idOf(item);
    if (!groups.get(id)?.push(item)) groups.set(id, [item]);
  }
  return groups;
}

/** Makes one item of each group that has the same id. */
export function mergeBy<T, Merged>(
  items: Iterable<T>,
  idOf: (item: T) => string,
  merge: (group: Some<T>) => Merged,
): Merged[] {
  return [...groupBy(items, idOf).values()].map(merge);
}

/** The sum of one field over these items. */
export const totalOf = <Field extends string>(
  items: readonly Record<Field, number>[],
  field: Field,
): number => items.reduce((total, item) => total + item[field], 0);
