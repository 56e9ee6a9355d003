import { type JsonObject, objectOr } from '../../../src/core/index.js';

const MAX_ITEMS = 10_000;

/** A stream's items so far. Servers point at them by index, by id, by a call's id or not at all. */
export class ItemList<T extends { readonly item: JsonObject }> {
  readonly all: T[] = [];
  private readonly known = new Map<unknown, T>();

  add(entry: T, index: unknown): T {
    if (this.all.push(entry) > MAX_ITEMS) throw new Error(`The reply has over ${MAX_ITEMS} items.`);
    for (const key of [index, entry.item.id, entry.item.call_id])
      if (key || key === 0) this.known.set(key, entry);
    return entry;
  }

  /** The item of this type that an event is about. */
  find(event: JsonObject, type: unknown): T | undefined {
    const { id, call_id } = objectOr(event.item);
    const keys = [call_id, event.item_id ?? id, event.output_index];
    const found = keys.map((key) => this.known.get(key)).find((entry) => entry?.item.type === type);
    if (found) return found;
    const last = this.all.at(-1);
    const isUnnamed = !last?.item.id || keys.every((key) => key === undefined);
    return isUnnamed && !call_id && last?.item.type === type ? last : undefined;
  }
}
