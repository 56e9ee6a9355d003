import {
  type CallersCooldown,
  cooldownId,
  type Key,
  type KeyCooldown,
  type Target,
  variantOf,
} from '../core/index.js';
import { FairCache } from './fair-cache.js';

const MAX_BYTES = 16 * 2 ** 20;
/** A caller can name models of its own, and each may get a cooldown. */
const MAX_FOR_ONE_ACCOUNT = 16;
const ENTRY_OVERHEAD_BYTES = 500;
const NONE: readonly KeyCooldown[] = [];

/** The cooldowns of callers' own credentials. No listener hears of them, so they are neither logged nor shared. */
export class CallersCooldowns {
  private readonly byAccount = new FairCache<readonly KeyCooldown[]>(MAX_BYTES);
  /** For each provider, the account that was tried last. */
  private readonly latest = new Map<string, string>();

  tried(provider: string, account: string): void {
    this.latest.set(provider, account);
  }

  /** A cooldown replaces one with its id if it lasts longer, or if its `epoch` is raised to overrule that one. */
  add(cooldown: KeyCooldown, { provider, account, client }: CallersCooldown): void {
    const known = this.of(provider, account);
    const earlier = known.find(({ id }) => id === cooldown.id);
    if (earlier && cooldown.epoch === 0 && cooldown.until <= earlier.until) return;
    const kept = [...known.filter((other) => other !== earlier), { ...cooldown, epoch: 0 }]
      .sort((a, b) => b.until - a.until)
      .slice(0, MAX_FOR_ONE_ACCOUNT);
    const size = kept.length * ENTRY_OVERHEAD_BYTES + 2 * JSON.stringify(kept).length;
    this.byAccount.set(`${provider} ${account}`, kept, { holder: client, size });
  }

  /**
   * The cooldown that holds this key back from this target the longest, even if it has lapsed. `CALLERS_KEY` stands
   * for the account that was tried last, which is the one that an operator sees.
   */
  last(target: Target, key: Key): KeyCooldown | undefined {
    const { provider, model } = target;
    const known = this.of(provider.name, key.caller?.id ?? this.latest.get(provider.name));
    if (known.length === 0) return undefined;
    const ids = [undefined, variantOf(target), model].map((scope) => cooldownId(provider, key, scope));
    return known.find(({ id }) => ids.includes(id));
  }

  /** The cooldowns of the account that each provider was sent last. */
  ofLatest(): KeyCooldown[] {
    return [...this.latest].flatMap(([provider, account]) => this.of(provider, account));
  }

  private of(provider: string, account: string | undefined): readonly KeyCooldown[] {
    return this.byAccount.get(`${provider} ${account}`) ?? NONE;
  }
}
