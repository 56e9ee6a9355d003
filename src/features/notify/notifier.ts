import { LRUCache } from 'lru-cache';
import { digest } from '../../core/index.js';
import type { FeatureHost } from '../feature.js';
import { Incidents } from './incidents.js';
import type { Notice } from './notice.js';
import { budgetNotices, keyNotices, reloadNotices } from './notices.js';
import { probeNotices, Spells } from './standby.js';
import { messageOf } from './text.js';

const MAX_REMEMBERED = 50_000;
const RENEWALS_PER_CLAIM = 5;

const idOf = ({ topic, name }: Notice) => `${topic}\n${name}`;

/** Decides what is news, and whether this replica is the one to tell it. */
export class Notifier {
  readonly incidents: Incidents;
  private readonly spells = new Spells();
  private readonly claimedAt = new LRUCache<string, number>({ max: MAX_REMEMBERED });
  private isGathering = false;

  constructor(private readonly host: FeatureHost) {
    this.incidents = new Incidents(host);
  }

  /**
   * The messages to send. A new notice is held until the next call, so that others with the same cause can
   * share its message. With `isLast`, nothing is held.
   */
  async messages({ isLast = false } = {}): Promise<string[]> {
    const { host, incidents } = this;
    const now = host.clock();
    const routes = host.health.routes([...host.config.routes.values()]);
    const notices = [
      ...reloadNotices(host),
      ...incidents.notices(now),
      ...this.spells.notices(routes, now),
      ...probeNotices(routes),
      ...host.health.providers().flatMap(keyNotices),
      ...budgetNotices(host),
    ];
    this.isGathering = !this.isGathering && notices.some((notice) => this.isNews(notice, now));
    if (this.isGathering && !isLast) return [];

    incidents.wereTold();
    const won = await Promise.all(notices.map((notice) => this.claim(notice, now)));
    const byTopic = new Map<string, string[]>();
    for (const { topic, text } of notices.filter((_, at) => won[at]))
      byTopic.set(topic, [...(byTopic.get(topic) ?? []), text()]);
    return [...byTopic.values()].map((lines) => messageOf(lines.sort()));
  }

  private ageOfClaim(notice: Notice, now: number): number {
    return now - (this.claimedAt.get(idOf(notice)) ?? Number.NEGATIVE_INFINITY);
  }

  private isNews(notice: Notice, now: number): boolean {
    return this.ageOfClaim(notice, now) >= notice.quietMs;
  }

  /** A claim is renewed while its notice holds, so that a replica that starts meanwhile says nothing. */
  private async claim(notice: Notice, now: number): Promise<boolean> {
    if (this.ageOfClaim(notice, now) < notice.quietMs / RENEWALS_PER_CLAIM) return false;
    const isNews = this.isNews(notice, now);
    this.claimedAt.set(idOf(notice), now);
    return (await this.host.state.coordinator.claim(digest(idOf(notice)), notice.quietMs)) && isNews;
  }
}
