import { type Breaker, type Degradation, isDegraded } from '../../core/index.js';
import type { FeatureHost } from '../feature.js';
import type { RouteTarget } from '../health/patterns.js';
import { MINUTE_MS, type Notice } from './notice.js';
import { describeRecovery, describeTrouble } from './wording.js';

const MAX_TARGETS = 250;
/** Trouble that returns sooner than this is the same incident. */
const STEADY_MS = 10 * MINUTE_MS;
/** A model that fails this long after the last one that was reported gets a message of its own. */
const SPREAD_MS = 10 * MINUTE_MS;
const QUIET_MS = MINUTE_MS;

export interface Affected extends RouteTarget {
  /** The latest fact that showed the target to be down or degraded. */
  readonly fact: Breaker | Degradation;
}

/**
 * One provider's trouble, on all its routes and models. A message is sent when it begins, when it worsens
 * and when it clears. If it then returns, one more is sent, and the next only when it has been clear for
 * `STEADY_MS`. Replicas share the facts, so each goes through the same steps at about the same time.
 */
export class Incident {
  /** The targets in trouble, by breaker key. */
  readonly affected = new Map<string, Affected>();
  private isDown = false;
  private isFlapping = false;
  private clearedAt: number | undefined;
  /** The target that the trouble last spread to, and when. At first `at` is the start of the incident. */
  private spread: { to: string; at: number };
  private lastTold: 'trouble' | 'recovery' | undefined;

  constructor(
    private readonly provider: string,
    private readonly host: Pick<FeatureHost, 'state' | 'health'>,
    now: number,
  ) {
    this.spread = { to: '', at: now };
  }

  /** Whether more trouble would be a new incident. */
  isClosed(now: number): boolean {
    return this.clearedAt !== undefined && now - this.clearedAt >= STEADY_MS;
  }

  /** Whether it has nothing more to say. */
  isOver(now: number): boolean {
    return this.affected.size === 0 || this.isClosed(now - QUIET_MS);
  }

  add(affected: Affected, now: number): void {
    const { target, fact } = affected;
    if (this.lastTold === 'recovery' && !this.isFlapping) {
      this.isFlapping = true;
      this.isDown = false;
    }
    this.clearedAt = undefined;
    this.isDown ||= fact.kind === 'breaker';
    const isNewTarget = ![...this.affected.values()].some((known) => known.target.id === target.id);
    if (isNewTarget && now - this.spread.at >= SPREAD_MS) this.spread = { to: target.id, at: now };
    if (this.affected.has(fact.id) || this.affected.size < MAX_TARGETS) this.affected.set(fact.id, affected);
  }

  wasTold(): void {
    this.lastTold = this.clearedAt === undefined ? 'trouble' : 'recovery';
  }

  notices(now: number): Notice[] {
    const { provider, host, isFlapping } = this;
    const all = [...this.affected.values()];
    const unhealthy = all.filter((each) => this.isUnhealthy(each, now));
    if (this.lastTold && this.hasCleared(all, unhealthy, now)) this.clearedAt ??= now;
    const notice = (name: string, text: () => string) => [
      { topic: `provider ${provider}`, name, quietMs: QUIET_MS, text },
    ];

    const clearMs = this.clearedAt === undefined ? -1 : now - this.clearedAt;
    const toldAfterMs = isFlapping ? STEADY_MS : 0;
    if (clearMs >= toldAfterMs) {
      if (clearMs >= toldAfterMs + QUIET_MS) return [];
      const name = isFlapping ? 'steady' : 'back';
      return notice(name, () => describeRecovery(provider, all, unhealthy, toldAfterMs));
    }
    // The notice is dropped early, so that its claim has lapsed by the time that a new incident could need
    // the same name.
    if (clearMs >= STEADY_MS - QUIET_MS) return [];
    const name = `${this.isDown ? 'down' : 'degraded'} ${isFlapping} ${this.spread.to}`;
    const shown = unhealthy.length > 0 ? unhealthy : all;
    return notice(name, () => describeTrouble(provider, shown, toldAfterMs, host.health));
  }

  private isUnhealthy({ fact: { id } }: Affected, now: number): boolean {
    return (
      this.host.state.fact('breaker', id)?.open || isDegraded(this.host.state.fact('degradation', id), now)
    );
  }

  /**
   * Whether the provider has recovered. A breaker on a route with no traffic is never probed and stays open,
   * so a later recovery on another route counts for it.
   */
  private hasCleared(all: Affected[], unhealthy: Affected[], now: number): boolean {
    if (unhealthy.some(({ fact }) => isDegraded(this.host.state.fact('degradation', fact.id), now)))
      return false;
    const healthy = all.filter((each) => !unhealthy.includes(each));
    const recoveredAt = ({ fact: { kind, id } }: Affected) => this.host.state.fact(kind, id)?.at ?? 0;
    return unhealthy.every(({ target, fact }) =>
      healthy.some(
        (other) => recoveredAt(other) > fact.at && (other.target.id === target.id || fact.until <= now),
      ),
    );
  }
}
