/** Work that may be long. Wherever it yields, the engine may serve others before it goes on. */
export type Steps<Result> = Generator<undefined, Result, undefined>;

const ITEMS_A_STEP = 128;

export function* mapInSteps<Item, Result>(
  items: readonly Item[],
  map: (item: Item, index: number) => Result,
): Steps<Result[]> {
  const results: Result[] = [];
  while (results.length < items.length) {
    const end = Math.min(items.length, results.length + ITEMS_A_STEP);
    for (let index = results.length; index < end; index++) results.push(map(items[index] as Item, index));
    yield;
  }
  return results;
}

/** Maps each stretch of the items, a step for each. */
export function* stretchesInSteps<Item, Result>(
  items: readonly Item[],
  map: (stretch: Item[]) => Result,
): Steps<Result[]> {
  const results: Result[] = [];
  for (let start = 0; start < items.length; start += ITEMS_A_STEP) {
    results.push(map(items.slice(start, start + ITEMS_A_STEP)));
    yield;
  }
  return results;
}

/** Takes all the steps at once. */
export function atOnce<Result>(steps: Steps<Result>): Result {
  for (;;) {
    const step = steps.next();
    if (step.done) return step.value;
  }
}
