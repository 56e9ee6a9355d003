import { digest, parseJson, type SessionData, type SessionStore } from '../../../src/core/index.js';
import type { History } from './history.js';
import type { Prefix } from './prefix.js';

// A prefix is filed under a hash of the turns that it stands for. Hashing every start of a history
// would be slow, so a second entry, named by their count and size alone, says which are worth hashing.

const MAX_HASHES = 4;
const MAX_LOOKBACK = 20_000;

const hintName = (scope: string, count: number, tokens: number) => `prefix? ${scope} ${count} ${tokens}`;

function entryName({ turns }: History, scope: string, count: number): string {
  const written = turns.slice(0, count).map((turn) => turn.native?.value ?? turn);
  return `prefix ${digest(scope, JSON.stringify(written))}`;
}

/** The tokens before each turn, and after the last. */
function runningTotals({ sizes }: History): number[] {
  const totals = [0];
  for (const size of sizes) totals.push((totals.at(-1) as number) + size);
  return totals;
}

/** The events that file a prefix for later requests. */
export function remember(
  sessionData: SessionStore,
  history: History,
  scope: string,
  prefix: Prefix,
): SessionData[] {
  const count = prefix.clips.reduce((most, [index]) => Math.max(most, index + 1), prefix.cut);
  return [
    sessionData.entry(hintName(scope, count, runningTotals(history)[count] as number), 'yes'),
    sessionData.entry(entryName(history, scope, count), JSON.stringify(prefix)),
  ];
}

/** The prefixes made for starts of this very history, furthest first. */
export function* recall(sessionData: SessionStore, history: History, scope: string): Generator<Prefix> {
  const totals = runningTotals(history);
  const { length } = history.turns;
  let hashes = 0;
  for (let count = length; count > Math.max(0, length - MAX_LOOKBACK) && hashes < MAX_HASHES; count--) {
    if (sessionData.get(hintName(scope, count, totals[count] as number)) === undefined) continue;
    hashes++;
    const prefix = parseJson(sessionData.get(entryName(history, scope, count)) ?? '');
    if (prefix) yield prefix as Prefix;
  }
}

/** Whether a prefix keeps all that this request must keep, and parts no call from its result. */
export function suits({ cut, kept, clips }: Prefix, { steps, pins }: History): boolean {
  const stays = new Set(kept);
  if (clips.some(([index]) => pins.has(index))) return false;
  return steps.every(
    ({ start, end, required }) => start >= cut || (end <= cut && (!required || stays.has(start))),
  );
}
