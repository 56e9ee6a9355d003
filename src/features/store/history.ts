import { BadRequest, type Call, isObject, type JsonObject, parseJson } from '../../core/index.js';
import type { Store } from './store.js';

const MAX_REFERENCES = 10_000;
const MAX_READS_AT_ONCE = 100;

/** All that led up to a response. It has a `previous` response where the store did not hold the start. */
export interface History {
  readonly previous?: string;
  readonly items: readonly unknown[];
}

const isReference = (item: unknown): item is { id: string } =>
  isObject(item) &&
  typeof item.id === 'string' &&
  (item.type ?? item.role ?? 'item_reference') === 'item_reference';

/** A request's history, with what the store holds in place of each reference. `isExpanded` says if it held any. */
export async function recall(
  store: Store,
  call: Call,
  maxBytes: number,
): Promise<History & { isExpanded: boolean }> {
  const input = call.body.get('input') ?? [];
  const given: unknown[] = Array.isArray(input) ? input : [{ role: 'user', content: input }];
  if (given.filter(isReference).length > MAX_REFERENCES)
    throw new BadRequest(`"input" refers to over ${MAX_REFERENCES} items.`);
  let bytes = 0;
  const find = async (name: string) => {
    const json = await store.get(call, name);
    bytes += json?.length ?? 0;
    // A few short references can stand for any amount.
    if (bytes > maxBytes)
      throw new BadRequest('The items that this request refers to are larger than max_body.');
    const found = json && parseJson(json.toString());
    return isObject(found) ? found : undefined;
  };

  const id = call.body.get('previous_response_id');
  const previous = typeof id === 'string' ? id : undefined;
  const earlier = previous ? ((await find(`response ${previous}`)) as History | undefined) : undefined;
  const items = [...(earlier?.items ?? [])];
  const resolve = async (item: unknown) => (isReference(item) && (await find(`item ${item.id}`))) || item;
  for (let at = 0; at < given.length; at += MAX_READS_AT_ONCE)
    items.push(...(await Promise.all(given.slice(at, at + MAX_READS_AT_ONCE).map(resolve))));
  return { previous: earlier ? earlier.previous : previous, items, isExpanded: bytes > 0 };
}

export function remember(
  store: Store,
  call: Call,
  { previous, items }: History,
  { id, status, output }: JsonObject,
): void {
  const hasEnded = status === 'completed' || status === 'incomplete';
  if (!hasEnded || typeof id !== 'string' || !Array.isArray(output)) return;
  for (const item of output)
    if (isObject(item) && typeof item.id === 'string') store.set(call, `item ${item.id}`, item);
  store.set(call, `response ${id}`, { previous, items: [...items, ...output] });
}
