import type { Fact } from '../../core/index.js';
import { isDegraded } from '../../core/index.js';
import type { FeatureHost } from '../feature.js';
import { findTarget } from '../health/patterns.js';
import { Incident } from './incident.js';
import type { Notice } from './notice.js';

/** Sorts the bad news about targets into an incident for each provider. */
export class Incidents {
  private readonly byProvider = new Map<string, Incident>();

  constructor(private readonly host: Pick<FeatureHost, 'config' | 'state' | 'health' | 'clock'>) {
    const { state } = host;
    for (const fact of [...state.facts.all('degradation'), ...state.facts.all('breaker')]) this.learn(fact);
    state.onFact((fact) => this.learn(fact));
  }

  notices(now: number): Notice[] {
    for (const [provider, incident] of this.byProvider)
      if (incident.isOver(now)) this.byProvider.delete(provider);
    return [...this.byProvider.values()].flatMap((incident) => incident.notices(now));
  }

  /** Records that the notices which `notices` last returned are being sent. */
  wereTold(): void {
    for (const incident of this.byProvider.values()) incident.wasTold();
  }

  /** Forgets the targets that have left the config, since they will never recover. */
  reloaded(): void {
    for (const { affected } of this.byProvider.values()) {
      for (const [breakerKey, { fact }] of affected) {
        const found = findTarget(this.host.config, breakerKey);
        if (found) affected.set(breakerKey, { ...found, fact });
        else affected.delete(breakerKey);
      }
    }
  }

  private learn(fact: Fact): void {
    if (fact.kind !== 'breaker' && fact.kind !== 'degradation') return;
    const { config, state, clock } = this.host;
    const now = clock();
    // A new replica also hears of breakers that were opened long ago and never probed. Those are not news,
    // so only one within its cooldown counts.
    const isBad = fact.kind === 'breaker' ? fact.open && fact.until >= now : isDegraded(fact, now);
    const found = isBad && findTarget(config, fact.id);
    if (!found) return;
    const { name } = found.target.provider;
    const known = this.byProvider.get(name);
    const incident = known && !known.isClosed(now) ? known : new Incident(name, this.host, now);
    this.byProvider.set(name, incident);
    const breaker = state.fact('breaker', fact.id);
    incident.add({ ...found, fact: breaker?.open ? breaker : fact }, now);
  }
}
