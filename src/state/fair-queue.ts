/** A queue whose lanes take turns, so that a busy one cannot starve the rest. */
export class FairQueue<T> {
  size = 0;
  // A Map keeps insertion order: the first lane is the one whose turn it is.
  private readonly lanes = new Map<string, Set<T>>();

  /**
   * Adds an item. If the queue is full, the longest lane loses its newest item, which may be this one, and
   * that is returned.
   */
  add(lane: string, item: T, capacity: number): T | undefined {
    this.lanes.set(lane, (this.lanes.get(lane) ?? new Set<T>()).add(item));
    if (++this.size <= capacity) return undefined;
    let longest = lane;
    for (const [name, items] of this.lanes) if (items.size > this.lengthOf(longest)) longest = name;
    const loser = [...(this.lanes.get(longest) as Set<T>)].at(-1) as T;
    this.remove(longest, loser);
    return loser;
  }

  remove(lane: string, item: T): void {
    const items = this.lanes.get(lane);
    if (!items?.delete(item)) return;
    this.size--;
    if (items.size === 0) this.lanes.delete(lane);
  }

  peek(): T | undefined {
    return this.lanes.values().next().value?.values().next().value;
  }

  /** Takes the item whose turn it is, and sends its lane to the back. */
  shift(): void {
    const [lane, items] = this.lanes.entries().next().value ?? [];
    if (lane === undefined || !items) return;
    this.lanes.delete(lane);
    this.lanes.set(lane, items);
    this.remove(lane, items.values().next().value as T);
  }

  private lengthOf(lane: string): number {
    return this.lanes.get(lane)?.size ?? 0;
  }
}
