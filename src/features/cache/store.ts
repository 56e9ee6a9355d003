import { LRUCache } from 'lru-cache';
import type { FeatureHost } from '../feature.js';
import { decode, type Entry, encode } from './entry.js';

const MAX_ITEM = 8 * 2 ** 20;
/** An allowance for a key and the objects around an item's bytes. */
const OVERHEAD = 512;

/** A question that has been answered: its text, its embedding at unit length, and the key of its answer. */
export interface Neighbour {
  readonly key: string;
  readonly question: string;
  readonly vector: Float32Array;
}

interface Item {
  readonly entry?: Entry;
  readonly neighbours?: readonly Neighbour[];
}

/** Answers and embeddings, in memory under one limit, with the replicas' shared cache behind the answers. */
export class Store {
  private items: LRUCache<string, Item>;

  constructor(private readonly host: FeatureHost) {
    this.items = this.empty();
  }

  get bytes(): number {
    return this.items.calculatedSize;
  }

  get largestItem(): number {
    return Math.min(MAX_ITEM, this.host.config.limits.maxCache / 4);
  }

  get(key: string): Entry | undefined {
    return this.items.get(key)?.entry;
  }

  /** Takes in what the other replicas have, if that is newer. */
  async fetch(key: string, lifeMs: number): Promise<void> {
    const value = await this.host.state.coordinator.cache?.get(key);
    const entry = value && decode(value);
    if (!entry || entry.madeAt <= (this.get(key)?.madeAt ?? Number.NEGATIVE_INFINITY)) return;
    // Its maker's clock may be ahead of ours.
    this.keep(key, { ...entry, madeAt: Math.min(entry.madeAt, this.host.clock()) }, lifeMs);
  }

  set(key: string, entry: Entry, lifeMs: number): void {
    if (this.keep(key, entry, lifeMs)) this.host.state.coordinator.cache?.set(key, encode(entry), lifeMs);
  }

  neighbours(scope: string): readonly Neighbour[] {
    return this.items.get(scope)?.neighbours ?? [];
  }

  /** Takes them newest first, and keeps as many as fit in one item. */
  setNeighbours(scope: string, all: readonly Neighbour[], lifeMs: number): void {
    const neighbours: Neighbour[] = [];
    let size = 0;
    for (const neighbour of all) {
      const own = neighbour.vector.byteLength + 2 * neighbour.question.length + OVERHEAD;
      if (size + own > this.largestItem) break;
      neighbours.push(neighbour);
      size += own;
    }
    if (neighbours.length === 0 || lifeMs <= 0) return;
    this.items.set(scope, { neighbours }, { size, ttl: lifeMs });
  }

  /** Frees what has expired and was not asked for again. */
  sweep(): void {
    this.items.purgeStale();
  }

  /** Follows a change of `max_cache`, keeping the most recently used. */
  resize(): void {
    const old = this.items;
    if (old.maxSize === this.host.config.limits.maxCache) return;
    this.items = this.empty();
    this.items.load(old.dump());
  }

  private keep(key: string, entry: Entry, lifeMs: number): boolean {
    const { length } = entry.answer;
    if (length > this.largestItem || lifeMs <= 0) return false;
    // A slice would keep alive the whole of the buffer that it was cut from.
    const answer = Buffer.alloc(length, entry.answer);
    this.items.set(
      key,
      { entry: { ...entry, answer } },
      { size: length + OVERHEAD, ttl: lifeMs, start: entry.madeAt },
    );
    return true;
  }

  private empty(): LRUCache<string, Item> {
    const maxSize = Math.max(1, Math.floor(this.host.config.limits.maxCache));
    return new LRUCache({ maxSize, perf: { now: this.host.clock }, ttlResolution: 0 });
  }
}
