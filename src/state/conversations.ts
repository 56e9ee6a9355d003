import { HISTORY_FIELDS } from '../core/fields.js';
import { type Call, callerId, type TurnServed, type Whereabouts } from '../core/index.js';
import { firstItems, lastItems } from '../core/json/outer-items.js';
import { FairCache } from './fair-cache.js';

const MAX_TURNS = 20_000;
/** A history is known by this many messages at each of its ends. */
const END_ITEMS = 3;
/** The most messages that one turn is expected to add: an answer, its tool calls and their results. */
const MAX_NEW_ITEMS = 64;

interface Entry extends Whereabouts {
  readonly until: number;
}

/**
 * Where recent conversations were answered. A request belongs to one if it has the same session id or, having none,
 * if its history extends that of a request which was answered.
 */
export class Conversations {
  private readonly byName = new FairCache<Entry>(MAX_TURNS);
  /** When each route's last entry lapses. A route that has none pays nothing for a search. */
  private readonly routesUntil = new Map<string, number>();

  find(call: Call): Whereabouts | undefined {
    const { route, endpoint, startedAt, parent } = call;
    if (startedAt >= (this.routesUntil.get(route.name) ?? 0)) return undefined;
    if (endpoint.kind !== 'conversation' || parent) return undefined;
    const scope = scopeOf(call);
    const names = call.session === undefined ? namesOfHistory(call, 1) : [sessionName(call)];
    for (const name of names) {
      const entry = this.byName.get(scope + name);
      if (entry) return entry.until > startedAt ? entry : undefined;
    }
    return undefined;
  }

  add({ call, target, key, staysUntil, until }: TurnServed): void {
    const [name] = call.session === undefined ? namesOfHistory(call, 0) : [sessionName(call)];
    if (name === undefined) return;
    const { route, client } = call;
    this.routesUntil.set(route.name, Math.max(until, this.routesUntil.get(route.name) ?? 0));
    this.byName.set(
      scopeOf(call) + name,
      { target, key, staysUntil, until },
      { holder: client.name, size: 1 },
    );
  }
}

/** An agent's side requests to a smaller model share its session, but not its prompt cache. */
const scopeOf = (call: Call) => `${callerId(call)} ${JSON.stringify(call.model)} `;

const sessionName = ({ session }: Call) => `session ${session}`;

/** The names of a history without its last `fewest` messages, then without one more, and so on. */
function* namesOfHistory({ body }: Call, fewest: number): Generator<string, undefined> {
  const json = body.view(HISTORY_FIELDS.find((name) => body.has(name)) ?? '');
  if (!json) return;
  const items = lastItems(json);
  const latest: number[] = [];
  let first: number[] | undefined;
  for (let dropped = fewest; dropped <= MAX_NEW_ITEMS; dropped++) {
    while (latest.length < dropped + END_ITEMS) {
      const { value } = items.next();
      if (value === undefined) break;
      latest.push(value);
    }
    const last = latest.slice(dropped);
    if (last.length === 0) return;
    first ??= firstItems(json, END_ITEMS);
    yield `history ${first.slice(0, last.length)} ${last}`;
  }
}
