import { LRUCache } from 'lru-cache';
import {
  type Breaker,
  cooldownId,
  type Degradation,
  type EndedRequest,
  isDegraded,
  type KeyCooldown,
  killsKey,
  type Pause,
  type Target,
} from '../../core/index.js';
import type { FeatureHost } from '../feature.js';
import { findTarget } from '../health/patterns.js';

const MAX_REFUSED_KEYS = 1000;

const secondsOf = ({ at, until }: Breaker | KeyCooldown | Pause) => Math.round((until - at) / 1000);
const rounded = (value: number) => Math.round(value * 100) / 100;
const drillOn = (target: Target | undefined) => (target?.chaos?.rate ? true : undefined);
const isDead = (cooldown: KeyCooldown | undefined, now: number) =>
  cooldown !== undefined && killsKey(cooldown.reason) && cooldown.until > now;

/**
 * Logs each change in the state of a key or a target. Of several replicas, only the one that found the
 * change logs it.
 */
export class StateLog {
  /** When each key was refused, by its cooldown's id. */
  private readonly refusedKeys = new LRUCache<string, number>({ max: MAX_REFUSED_KEYS });

  constructor(private readonly host: FeatureHost) {
    host.state.onFact((fact, previous, origin) => {
      if (origin !== 'here') return;
      if (fact.kind === 'cooldown') this.cooldown(fact, previous as KeyCooldown | undefined);
      if (fact.kind === 'breaker') this.breaker(fact, previous as Breaker | undefined);
      if (fact.kind === 'degradation') this.degradation(fact, previous as Degradation | undefined);
      if (fact.kind === 'pause') this.pause(fact);
    });
  }

  /**
   * Logs that a key works again once it has given an answer. The end of its cooldown proves nothing, since a
   * cooldown can lapse or be cleared by an operator.
   */
  requestEnded({ serving }: EndedRequest): void {
    if (this.refusedKeys.size === 0 || serving?.result !== 'ok') return;
    const { target, key, startedAt } = serving;
    for (const model of [undefined, target.model]) {
      const id = cooldownId(target.provider, key, model);
      const refusedAt = this.refusedKeys.get(id);
      if (refusedAt === undefined || startedAt < refusedAt) continue;
      this.refusedKeys.delete(id);
      this.host.log.warn({ key: id }, 'key works again');
    }
  }

  private cooldown(fact: KeyCooldown, previous: KeyCooldown | undefined): void {
    if (!isDead(fact, fact.at)) return;
    const wasLogged = this.refusedKeys.has(fact.id) && isDead(previous, fact.at);
    this.refusedKeys.set(fact.id, fact.at);
    if (!wasLogged)
      this.host.log.warn({ key: fact.id, reason: fact.reason, rest_s: secondsOf(fact) }, 'key refused');
  }

  private breaker(fact: Breaker, previous: Breaker | undefined): void {
    const { id: breaker, open, reason } = fact;
    const drill = drillOn(findTarget(this.host.config, breaker)?.target);
    if (open) this.host.log.warn({ breaker, reason, cooldown_s: secondsOf(fact), drill }, 'breaker opened');
    else if (previous?.open) this.host.log.warn({ breaker }, 'breaker closed');
  }

  private degradation(fact: Degradation, previous: Degradation | undefined): void {
    const { config, health, log } = this.host;
    const { id, at, symptom, usual, current } = fact;
    const found = findTarget(config, id);
    if (!found) return;
    const names = { route: found.route.name, target: id.slice(found.route.name.length + 1) };
    if (!fact.isDegraded) {
      if (previous?.isDegraded) log.warn(names, 'target recovered');
    } else if (!isDegraded(previous, at)) {
      const measures = {
        symptom,
        usual: usual || symptom === 'failures' ? rounded(usual) : undefined,
        now: rounded(current),
        drill: drillOn(found.target),
      };
      log.warn({ ...names, ...measures, stand_in: health.standIn(found) }, 'target degraded');
    }
  }

  private pause(fact: Pause): void {
    const named = fact.id.includes('/') ? { target: fact.id } : { provider: fact.id };
    if (fact.isPaused) this.host.log.warn({ ...named, pause_s: secondsOf(fact) }, 'paused');
    else this.host.log.warn(named, 'resumed');
  }
}
