interface Entry<Value> {
  readonly key: string;
  readonly value: Value;
  readonly size: number;
  readonly holder: Holder<Value>;
}

interface Holder<Value> {
  readonly name: string;
  /** The least recently used comes first. */
  readonly entries: Set<Entry<Value>>;
  size: number;
}

/**
 * A cache of bounded size that several holders, such as clients, share. When it is full, the largest holder
 * loses its least recently used entry. One holder may use all the room that is free, and yet none can push
 * another below an equal share.
 */
export class FairCache<Value> {
  private readonly byKey = new Map<string, Entry<Value>>();
  private readonly holders = new Map<string, Holder<Value>>();
  private used = 0;

  /** `onEvict` hears of each value that was dropped for lack of room. */
  constructor(
    private maxSize: number,
    private readonly onEvict?: (value: Value) => void,
  ) {}

  /** The number of entries. */
  get size(): number {
    return this.byKey.size;
  }

  get(key: string): Value | undefined {
    const entry = this.byKey.get(key);
    if (!entry) return undefined;
    entry.holder.entries.delete(entry);
    entry.holder.entries.add(entry);
    return entry.value;
  }

  /** Reads a value without counting that as a use. */
  peek(key: string): Value | undefined {
    return this.byKey.get(key)?.value;
  }

  /** A value that is larger than the whole cache is not kept, and evicts nothing. */
  set(key: string, value: Value, { holder: name, size }: { holder: string; size: number }): void {
    this.delete(key);
    if (size > this.maxSize) return;
    const holder = this.holders.get(name) ?? { name, entries: new Set(), size: 0 };
    const entry = { key, value, size, holder };
    this.holders.set(name, holder);
    this.byKey.set(key, entry);
    holder.entries.add(entry);
    holder.size += size;
    this.used += size;
    this.evict();
  }

  delete(key: string): void {
    const entry = this.byKey.get(key);
    if (!entry) return;
    const { holder, size } = entry;
    this.byKey.delete(key);
    holder.entries.delete(entry);
    holder.size -= size;
    this.used -= size;
    if (holder.entries.size === 0) this.holders.delete(holder.name);
  }

  resize(maxSize: number): void {
    this.maxSize = maxSize;
    this.evict();
  }

  /** Listing the values does not count as using them. */
  values(): Value[] {
    return [...this.byKey.values()].map(({ value }) => value);
  }

  private evict(): void {
    while (this.used > this.maxSize) {
      const largest = [...this.holders.values()].reduce((a, b) => (b.size > a.size ? b : a));
      const { key, value } = largest.entries.values().next().value as Entry<Value>;
      this.delete(key);
      this.onEvict?.(value);
    }
  }
}
