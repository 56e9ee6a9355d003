// The trouble that opens no breaker, and so makes no incident: a long spell on a fallback, and a failed idle probe.
import { killsKey } from '../../core/index.js';
import type { RouteStatus, TargetStatus } from '../health/shape.js';
import { span } from '../status/page/format.js';
import { modelsOn } from '../status/page/reading.js';
import { iso } from '../status/text.js';
import { HOUR_MS, MINUTE_MS, type Notice } from './notice.js';

const LONG_SPELL_MS = 5 * MINUTE_MS;
const QUIET_MS = MINUTE_MS;

/** A target's id as the config writes it, so that a model name that a caller chose never reaches a message. */
const writtenId = ({ via, id }: TargetStatus) => via ?? id;

/** An incident tells of an open breaker or a degradation. */
const hasIncident = ({ breaker, degradation }: TargetStatus) => breaker !== 'closed' || degradation !== null;

interface Spell {
  readonly notice: Notice;
  readonly route: string;
  readonly target: TargetStatus;
  endedAt?: number;
}

/** Tells when a fallback has served in a target's place for long, or is sure to, and when that is over. */
export class Spells {
  private readonly told = new Map<string, Spell>();

  notices(routes: readonly RouteStatus[], now: number): Notice[] {
    for (const route of routes) {
      for (const target of modelsOn(route)) {
        const name = `${route.name} ${writtenId(target)}`;
        const known = this.told.get(name);
        if ((known && known.endedAt === undefined) || !this.isLong(target)) continue;
        const text = describeSpell(route, target, now);
        this.told.set(name, { route: route.name, target, notice: noticeOn(target, `spell ${name}`, text) });
      }
    }
    return [...this.told].flatMap(([name, spell]) => {
      const notice = this.follow(name, spell, routes, now);
      if (!notice) this.told.delete(name);
      return notice ?? [];
    });
  }

  private isLong(target: TargetStatus): boolean {
    const { passed_over: spell, state, until, uses_callers_key } = target;
    if (!spell || spell.reason === 'disabled' || hasIncident(target)) return false;
    // A dead key has a notice of its own, unless it is a caller's.
    if (killsKey(spell.reason) && !uses_callers_key) return false;
    const lastsUntil = state === 'no_ready_key' && until ? until : spell.at;
    return Date.parse(lastsUntil) - Date.parse(spell.since) >= LONG_SPELL_MS;
  }

  /** The spell's own notice while it lasts, and then for a while one that says that the target is back. */
  private follow(
    name: string,
    spell: Spell,
    routes: readonly RouteStatus[],
    now: number,
  ): Notice | undefined {
    const models = routes.filter((route) => route.name === spell.route).flatMap(modelsOn);
    const target = models.find(({ id }) => id === spell.target.id);
    if (target?.passed_over && spell.endedAt === undefined) return spell.notice;
    // A spell that ended only because the traffic stopped shows nothing about the target.
    const hasAnswered = (target?.last_served_at ?? '') > (spell.target.passed_over?.since ?? '');
    if (!hasAnswered && spell.endedAt === undefined) return undefined;
    spell.endedAt ??= now;
    if (now - spell.endedAt >= QUIET_MS) return undefined;
    const text = `${writtenId(spell.target)} is back in use on the route ${spell.route}.`;
    return noticeOn(spell.target, `spell over ${name}`, text);
  }
}

function noticeOn({ provider }: TargetStatus, name: string, text: string, quietMs = QUIET_MS): Notice {
  return { topic: `provider ${provider}`, name, quietMs, text: () => text };
}

function describeSpell(route: RouteStatus, target: TargetStatus, now: number): string {
  const { passed_over: spell, state, until, only_for } = target;
  const standIn = modelsOn(route).find(({ id }) => id === spell?.to);
  const fromNow = (time: string) => Math.abs(Date.parse(time) - Date.parse(iso(now)));
  const lastedMs = fromNow(spell?.since ?? '');
  const whose = only_for ? `, for one ${only_for}` : '';
  const id = writtenId(target);
  return [
    `${standIn ? writtenId(standIn) : 'A fallback'} is serving in place of ${id} (${spell?.reason}), on the route ${route.name}${whose}.`,
    lastedMs >= MINUTE_MS && `That has lasted ${span(lastedMs)}.`,
    state === 'no_ready_key' && until && `${id} will be tried again in ${span(fromNow(until))}.`,
  ]
    .filter(Boolean)
    .join(' ');
}

export function probeNotices(routes: readonly RouteStatus[]): Notice[] {
  const failed = routes.flatMap(modelsOn).filter(
    // A key that is dead for every model has a notice of its own.
    (target) =>
      target.failed_probe_at &&
      !hasIncident(target) &&
      !['auth', 'billing'].includes(target.cause?.reason ?? ''),
  );
  return failed.map((target) => {
    const [id, reason] = [writtenId(target), target.cause?.reason];
    const text = `${id} failed its idle probe (${reason}), so it may not work when it is needed.`;
    return noticeOn(target, `probe ${id} ${reason}`, text, 12 * HOUR_MS);
  });
}
