import { type Call, digest, tenantOf } from '../../core/index.js';
import { FairCache } from '../../state/fair-cache.js';
import type { FeatureHost } from '../feature.js';

/** An allowance for a key and the objects around an entry's bytes. */
const OVERHEAD_BYTES = 512;
const SWEEP_EVERY_MS = 60_000;
const SHARE_AGAIN_MS = 250;

/** Redis did not say in time whether it holds an entry. */
export class StoreUnavailable extends Error {}

export interface Kept {
  readonly name: string;
  readonly json: Buffer;
  /** Its name always stands for this content, so a copy that Redis has need not be replaced. */
  readonly isImmutable?: boolean;
}

interface Entry extends Omit<Kept, 'name'> {
  readonly key: string;
  readonly until: number;
}

/** JSON under a name, apart for each tenant. It is held in memory up to `max_cache`, and in Redis if there is one. */
export class Store {
  private readonly entries: FairCache<Entry>;
  /** The keys of the entries that Redis has not confirmed. */
  private readonly unshared = new Set<string>();
  private readonly timers: NodeJS.Timeout[];

  constructor(private readonly host: FeatureHost) {
    this.entries = new FairCache(host.config.limits.maxCache, ({ key }) => this.unshared.delete(key));
    this.timers = [setInterval(() => this.sweep(), SWEEP_EVERY_MS).unref()];
    if (this.shared) this.timers.push(setInterval(() => this.shareAgain(), SHARE_AGAIN_MS).unref());
  }

  /** `deadline` is on the clock of `performance.now`. */
  async get(call: Call, name: string, deadline: number): Promise<Buffer | undefined> {
    const key = keyOf(call, name);
    const entry = this.entries.get(key);
    if (entry && entry.until > this.host.clock()) return entry.json;
    const found = await this.shared?.get(key, deadline).catch(() => {
      throw new StoreUnavailable();
    });
    // A copy is made, since a slice would keep alive the whole buffer that it was read into.
    if (found) this.hold(call, { name, json: Buffer.alloc(found.value.length, found.value) }, found.lifeMs);
    return found?.value;
  }

  /** Keeps entries for the route's `store` from now. With Redis, it gives a promise of the end of the writing. */
  keep(call: Call, kept: readonly Kept[]): Promise<unknown> | undefined {
    const lifeMs = call.route.storeMs ?? 0;
    const entries = kept.map((each) => this.hold(call, each, lifeMs));
    return this.shared && Promise.all(entries.map((entry) => this.share(entry)));
  }

  /** Follows a change of `max_cache`. */
  resize(): void {
    this.entries.resize(this.host.config.limits.maxCache);
  }

  async close(): Promise<void> {
    for (const timer of this.timers) clearInterval(timer);
    await this.shareAgain();
  }

  private get shared() {
    return this.host.state.coordinator.store;
  }

  private hold(call: Call, { name, json, isImmutable }: Kept, lifeMs: number): Entry {
    const key = keyOf(call, name);
    const until = Math.max(this.host.clock() + lifeMs, this.entries.get(key)?.until ?? 0);
    const entry = { key, json, isImmutable, until };
    this.entries.set(key, entry, { holder: call.client.name, size: json.length + OVERHEAD_BYTES });
    return entry;
  }

  private async share({ key, json, isImmutable, until }: Entry): Promise<void> {
    const lifeMs = until - this.host.clock();
    if (lifeMs <= 0 || (await this.shared?.set(key, json, lifeMs, isImmutable))) return;
    if (this.entries.peek(key)) this.unshared.add(key);
  }

  /** While Redis is away, this costs one try and not one for each entry. */
  private async shareAgain(): Promise<void> {
    const retry = (key: string) => {
      this.unshared.delete(key);
      const entry = this.entries.peek(key);
      return entry && this.share(entry);
    };
    const [first] = this.unshared;
    if (first === undefined) return;
    await retry(first);
    if (!this.unshared.has(first)) await Promise.all([...this.unshared].map(retry));
  }

  /** Frees the entries that have expired. */
  private sweep(): void {
    const now = this.host.clock();
    for (const { key, until } of this.entries.values()) if (until <= now) this.entries.delete(key);
  }
}

const keyOf = ({ client }: Call, name: string) => digest('store', tenantOf(client), name);
