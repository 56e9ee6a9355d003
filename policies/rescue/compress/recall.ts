import {
  digest,
  parseJson,
  type SessionData,
  type SessionStore,
  type Steps,
  stretchesInSteps,
} from '../../../src/core/index.js';
import type { History } from './history.js';
import type { Prefix } from './prefix.js';

// A prefix is stored under a hash of the turns that it replaces. Hashing every possible start of a history
// would be slow. So a second entry, the hint, is named only by those turns' count and tokens, and a start is
// hashed only if it has one.

const MAX_HASHES = 4;
const MAX_LOOKBACK = 20_000;

const hintName = (scope: string, count: number, tokens: number) => `prefix? ${scope} ${count} ${tokens}`;

function* entryName({ turns }: History, scope: string, count: number): Steps<string> {
  const hashes = yield* stretchesInSteps(turns.slice(0, count), (stretch) =>
    digest(JSON.stringify(stretch.map((turn) => turn.native?.value ?? turn))),
  );
  return `prefix ${digest(scope, hashes.join())}`;
}

/** The tokens before each turn, and after the last. */
function runningTotals({ sizes }: History): number[] {
  const totals = [0];
  for (const size of sizes) totals.push((totals.at(-1) as number) + size);
  return totals;
}

/**
 * Hashes the turns that this layout replaces, and returns a function that makes the entries which store a
 * prefix for later requests.
 */
export function* filing(
  history: History,
  scope: string,
  { cut, clips }: Pick<Prefix, 'cut' | 'clips'>,
): Steps<(sessionData: SessionStore, prefix: Prefix) => SessionData[]> {
  const count = clips.reduce((most, [index]) => Math.max(most, index + 1), cut);
  const hint = hintName(scope, count, runningTotals(history)[count] as number);
  const name = yield* entryName(history, scope, count);
  return (sessionData, prefix) => [
    sessionData.entry(hint, 'yes'),
    sessionData.entry(name, JSON.stringify(prefix)),
  ];
}

/** The stored prefixes that match the start of this history, those that cover the most turns first. */
export function* recall(sessionData: SessionStore, history: History, scope: string): Steps<Prefix[]> {
  const found: Prefix[] = [];
  const totals = runningTotals(history);
  const { length } = history.turns;
  let hashes = 0;
  for (let count = length; count > Math.max(0, length - MAX_LOOKBACK) && hashes < MAX_HASHES; count--) {
    yield;
    if (sessionData.get(hintName(scope, count, totals[count] as number)) === undefined) continue;
    hashes++;
    const prefix = parseJson(sessionData.get(yield* entryName(history, scope, count)) ?? '');
    if (prefix) found.push(prefix as Prefix);
  }
  return found;
}

/** Whether a prefix keeps all that this request must keep, and separates no tool call from its result. */
export function suits({ cut, kept, clips }: Prefix, { steps, pins }: History): boolean {
  const stays = new Set(kept);
  if (clips.some(([index]) => pins.has(index))) return false;
  return steps.every(
    ({ start, end, required }) => start >= cut || (end <= cut && (!required || stays.has(start))),
  );
}
