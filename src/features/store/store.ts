import { LRUCache } from 'lru-cache';
import { type Call, digest } from '../../core/index.js';
import type { FeatureHost } from '../feature.js';

const MAX_ENTRY_BYTES = 16 * 2 ** 20;
/** An allowance for a key and the objects around an entry's bytes. */
const OVERHEAD_BYTES = 512;

/** JSON under a name, apart for each client: in memory under one limit, with the replicas' shared cache behind it. */
export class Store {
  private entries: LRUCache<string, Buffer>;

  constructor(private readonly host: FeatureHost) {
    this.entries = this.empty();
  }

  async get(call: Call, name: string): Promise<Buffer | undefined> {
    const key = keyOf(call, name);
    return this.entries.get(key) ?? this.host.state.coordinator.cache?.get(key);
  }

  set(call: Call, name: string, value: unknown): void {
    const [key, text, ttl = 0] = [keyOf(call, name), JSON.stringify(value), call.route.storeMs];
    const bytes = Buffer.byteLength(text);
    if (bytes > Math.min(MAX_ENTRY_BYTES, this.entries.maxSize / 4)) return;
    // A pooled buffer would keep alive the whole pool.
    const json = Buffer.alloc(bytes, text);
    this.entries.set(key, json, { size: bytes + OVERHEAD_BYTES, ttl: Math.ceil(ttl) });
    this.host.state.coordinator.cache?.set(key, json, ttl);
  }

  /** Frees what has expired and was not asked for again. */
  sweep(): void {
    this.entries.purgeStale();
  }

  /** Follows a change of `max_cache`, keeping the most recently used. */
  resize(): void {
    const old = this.entries;
    if (old.maxSize === this.host.config.limits.maxCache) return;
    this.entries = this.empty();
    this.entries.load(old.dump());
  }

  private empty(): LRUCache<string, Buffer> {
    const maxSize = Math.max(1, Math.floor(this.host.config.limits.maxCache));
    return new LRUCache({ maxSize, perf: { now: this.host.clock }, ttlResolution: 0 });
  }
}

const keyOf = ({ client }: Call, name: string) => digest('store', client.name, name);
