/**
 * How conversations are stored. A conversation is a chain of links, and each link holds some items and the name
 * of the link before it, so a turn adds only what is new.
 *
 * - `link HASH` is named after its items and its parent, so it never changes. A caller that sends its whole
 *   history with every request therefore gets the links that it already has.
 * - `turn ID` gives the name of the link that a response ends with.
 * - `item ID` is one item of a response's output.
 * - `response ID`, of format 1, is a response's whole history. It is read as a link with no parent.
 */
import { BadRequest, type Call, digest, isObject, type JsonObject, parseJson } from '../../core/index.js';
import type { Kept, Store } from './store.js';

const FORMAT = 2;
const MIN_LINK_LENGTH = 4096;
const MAX_REFERENCES = 10_000;
const MAX_READS_AT_ONCE = 100;
/** How long one request may wait for Redis in all. */
const MAX_WAIT_MS = 5000;

interface Link {
  readonly parent?: string;
  /** Only on the first link: the response that the conversation follows, which the provider holds. */
  readonly previous?: string;
  readonly items: readonly unknown[];
}

/** What led up to a request. */
export interface History {
  /** The response that the provider must still supply, where the store does not hold the start. */
  readonly previous?: string;
  /** The stored links of the earlier turns by their names, the latest first. */
  readonly links: ReadonlyMap<string, Buffer>;
  /** The request's own input, with stored items in place of its references. */
  readonly input: readonly unknown[];
}

const isReference = (item: unknown): item is { id: string } =>
  isObject(item) &&
  typeof item.id === 'string' &&
  (item.type ?? item.role ?? 'item_reference') === 'item_reference';

/** Reads for one request, within its limits of bytes and time. */
class Reader {
  bytes = 0;
  private readonly deadline = performance.now() + MAX_WAIT_MS;

  constructor(
    private readonly store: Store,
    private readonly call: Call,
    private readonly maxBytes: number,
  ) {}

  async find(name: string): Promise<{ name: string; json: Buffer; value: JsonObject } | undefined> {
    const json = await this.store.get(this.call, name, this.deadline);
    this.bytes += json?.length ?? 0;
    // A few short references can stand for any amount.
    if (this.bytes > this.maxBytes)
      throw new BadRequest('The items that this request refers to are larger than max_body.');
    const value = json && parseJson(json.toString());
    return json && isObject(value) ? { name, json, value } : undefined;
  }

  /** A response's history. It is undefined if any link is gone, since part of a history must not pass for all. */
  async chainOf(id: string) {
    const links = new Map<string, Buffer>();
    const stretches: Link['items'][] = [];
    const turn = await this.find(`turn ${id}`);
    let found = await this.find(turn ? String(turn.value.link) : `response ${id}`);
    while (found) {
      const { parent, previous, items } = found.value as unknown as Link;
      links.set(found.name, found.json);
      stretches.push(items);
      if (parent === undefined) return { links, previous, items: stretches.reverse().flat() };
      found = await this.find(parent);
    }
    return undefined;
  }
}

/** A request's history. `expanded` is its whole input, and is set only if the store supplied some of it. */
export async function recall(
  store: Store,
  call: Call,
  maxBytes: number,
): Promise<{ history: History; expanded?: unknown[] }> {
  const written = call.body.get('input') ?? [];
  const given: unknown[] = Array.isArray(written) ? written : [{ role: 'user', content: written }];
  if (given.filter(isReference).length > MAX_REFERENCES)
    throw new BadRequest(`"input" refers to over ${MAX_REFERENCES} items.`);
  const reader = new Reader(store, call, maxBytes);

  const id = call.body.get('previous_response_id');
  const named = typeof id === 'string' ? id : undefined;
  const earlier = named ? await reader.chainOf(named) : undefined;
  const resolve = async (item: unknown) =>
    (isReference(item) && (await reader.find(`item ${item.id}`))?.value) || item;
  const input: unknown[] = [];
  for (let at = 0; at < given.length; at += MAX_READS_AT_ONCE)
    input.push(...(await Promise.all(given.slice(at, at + MAX_READS_AT_ONCE).map(resolve))));

  const isExpanded = earlier || input.some((item, at) => item !== given[at]);
  return {
    history: { previous: earlier ? earlier.previous : named, links: earlier?.links ?? new Map(), input },
    expanded: isExpanded ? [...(earlier?.items ?? []), ...input] : undefined,
  };
}

// A pooled buffer would keep alive the whole pool.
const bytesOf = (text: string) => Buffer.alloc(Buffer.byteLength(text), text);

/** All that must be kept for a response. The earlier links are among them, so that they last as long as it does. */
export function entriesOf({ previous, links, input }: History, { id, status, output }: JsonObject): Kept[] {
  const hasEnded = status === 'completed' || status === 'incomplete';
  if (!hasEnded || typeof id !== 'string' || !Array.isArray(output)) return [];
  const entries: Kept[] = [...links].map(([name, json]) => ({ name, json, isImmutable: true }));

  let [parent] = links.keys();
  let items: string[] = [];
  let length = 0;
  const endLink = () => {
    const head = JSON.stringify({ format: FORMAT, ...(parent ? { parent } : { previous }) });
    const json = bytesOf(`${head.slice(0, -1)},"items":[${items.join(',')}]}`);
    parent = `link ${digest(json)}`;
    entries.push({ name: parent, json, isImmutable: true });
    [items, length] = [[], 0];
  };
  for (const item of input) {
    const text = JSON.stringify(item);
    items.push(text);
    length += text.length;
    if (length >= MIN_LINK_LENGTH) endLink();
  }
  for (const item of output) {
    const text = JSON.stringify(item);
    items.push(text);
    if (isObject(item) && typeof item.id === 'string')
      entries.push({ name: `item ${item.id}`, json: bytesOf(text) });
  }
  endLink();
  return [
    ...entries,
    { name: `turn ${id}`, json: bytesOf(JSON.stringify({ format: FORMAT, link: parent })) },
  ];
}
