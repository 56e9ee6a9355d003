// However many routes a provider's fault touches, it is one problem.

import { groupBy, type Some } from '../../../core/groups.js';
import { CALLERS_KEY, killsKey } from '../../../core/index.js';
import { IDLE_AFTER_MS } from '../../health/targets.js';
import { words } from '../page/format.js';
import { alternativesTo, hasFault, modelsOn, nextInLine } from '../page/reading.js';
import { symptomOf } from '../page/wording.js';
import type { Problem, RouteStatus, TargetStatus } from '../shape.js';
import { isOrAre, iso, listed } from '../text.js';
import { action, distinct, earliest, problem, routesInWords } from './problem.js';

/** An unhealthy target on one route. */
interface Fault {
  readonly route: string;
  readonly isInUse: boolean;
  readonly target: TargetStatus;
  /** The targets that serve in its place. */
  readonly standIns: string[];
  /** With none serving, the one that would. */
  readonly next: TargetStatus | undefined;
}

const isDown = ({ target: { state } }: Fault) => state === 'breaker_open' || state === 'probing';
const isUncovered = ({ standIns, next }: Fault) => standIns.length === 0 && !next;

export function ofTargets(routes: readonly RouteStatus[], now: number): Problem[] {
  const inUseSince = iso(now - IDLE_AFTER_MS);
  const faults = routes.flatMap((route) =>
    modelsOn(route)
      .filter(hasFault)
      .map((target) => faultOf(route, target, inUseSince)),
  );
  const byProvider = groupBy(faults, ({ target }) => target.provider);
  return [...byProvider].flatMap(([provider, all]) => {
    const hasOutage = all.some(isDown);
    const kindOf = ({ target: { state, degradation } }: Fault) => {
      if (state === 'no_ready_key') return 'keyless';
      return state === 'degraded' && !(hasOutage && degradation?.symptom === 'failures')
        ? 'degraded'
        : 'down';
    };
    return [...groupBy(all, kindOf)].flatMap(([kind, group]) => {
      const tell = { down, degraded, keyless }[kind] as typeof keyless;
      return tell(`${kind} ${provider}`, group) ?? [];
    });
  });
}

function faultOf(route: RouteStatus, target: TargetStatus, inUseSince: string): Fault {
  const own = target.via ?? target.id;
  const others = alternativesTo(route, own);
  const standIns = others.filter(({ is_serving }) => is_serving).map(({ id }) => id);
  // A target that is down does well to have even a degraded one behind it.
  const next =
    nextInLine(route, own) ?? others.find(({ cannot_take }) => !cannot_take && !target.degradation);
  const isInUse = (route.last_request_at ?? '') > inUseSince;
  return { route: route.name, isInUse, target, standIns, next: standIns.length > 0 ? undefined : next };
}

function resetOf(label: string, [{ route, target }, ...others]: Some<Fault>): Problem['action'] {
  const query: Record<string, string> =
    others.length > 0 ? { provider: target.provider } : { route, target: target.id };
  return action(label, 'reset', query);
}

function down(id: string, faults: Some<Fault>): Problem {
  const [first, ...others] = faults.filter(isDown);
  if (!first) return failing(id, faults);
  const breakers = others.length > 0 ? `${others.length + 1} breakers are open` : 'Its breaker is open';
  const due = [first, ...others].filter(({ target }) => target.state === 'breaker_open');
  return problem({
    id,
    ...tell(faults, 'is down', `${breakers}.`, `${breakers}, but requests still try it.`),
    next: due.length > 0 ? 'Next probe' : 'A probe is under way',
    next_at: earliest(due.map(({ target }) => target.until)),
    action: resetOf(others.length > 0 ? 'Reset breakers' : 'Reset breaker', [first, ...others]),
  });
}

function failing(id: string, faults: Some<Fault>): Problem {
  const told = faults.every(({ target }) => target.failed_probe_at)
    ? tell(
        faults,
        'failed its idle probe',
        'It may not work when it is needed.',
        'Requests will still try it.',
      )
    : tell(faults, 'is failing', 'It is still tried in its turn.', 'Requests keep trying it.');
  return problem({ id, ...told, next: 'Ends with its next success' });
}

function degraded(id: string, faults: Some<Fault>): Problem {
  const symptom = `Its symptom: ${whyOf(faults[0].target)}.`;
  return problem({
    id,
    ...tell(faults, 'is degraded', symptom, `${symptom} It keeps its traffic.`),
    // A degraded target still answers, so this is only a warning.
    level: 'warn',
    next: 'Next probe',
    next_at: earliest(faults.map(({ target }) => target.until)),
    action: resetOf('Reset', faults),
  });
}

function keyless(id: string, all: Some<Fault>): Problem | undefined {
  const isDead = ({ target }: Fault) => killsKey(target.cause?.reason);
  // A dead key has a line of its own, which is enough while a fallback serves.
  if (all.every((fault) => isDead(fault) && !isUncovered(fault))) return undefined;
  // A key's cooldown touches every route that has its provider, but an idle route is not where the trouble is.
  const [first, ...others] = all.filter((fault) => fault.isInUse || isUncovered(fault));
  const faults: Some<Fault> = first ? [first, ...others] : all;
  const [{ target }] = faults;
  const next_at = earliest(faults.map((each) => each.target.until));
  if (target.uses_callers_key) {
    const fault = "has nothing left for the caller's own account";
    return problem({
      id,
      ...tell(faults, fault, 'It is skipped.', 'That caller gets its refusal.'),
      next: 'Tried again',
      next_at,
      action: action('Clear cooldown', 'wake', { provider: target.provider, key: CALLERS_KEY.fingerprint }),
    });
  }
  const alone = faults.every(isDead)
    ? 'A refused key is tried every 5 s, so a repaired one works at once.'
    : 'Requests wait for a key as long as their route allows.';
  return problem({
    id,
    ...tell(faults, 'has no ready key', 'It is skipped.', alone),
    next: 'A cooldown ends',
    next_at,
  });
}

function tell(faults: Some<Fault>, fault: string, whenCovered: string, whenAlone: string) {
  const [{ target }] = faults;
  const routes = distinct(faults.map((each) => each.route));
  const who = faults.every((each) => each.target.id === target.id) ? target.id : target.provider;
  const onlyFor =
    faults.every((each) => each.target.only_for) && !isCallersAccount(target) && target.only_for;
  const uncovered = distinct(faults.filter(isUncovered).map((each) => each.route));
  const standIns = distinct(faults.flatMap((each) => each.standIns));
  const inLine = distinct(faults.flatMap(({ next }) => (next ? nameInLine(next) : [])));
  const where = routes.length > 1 ? ` on ${listed(uncovered)}` : '';
  const sentences = [
    faults.some(({ target }) => target.drill?.rate) && 'A drill is on.',
    uncovered.length > 0 ? `No other target is healthy${where}. ${whenAlone}` : whenCovered,
    onlyFor && `That holds back only the ${onlyFor} that it failed, and any other still tries it.`,
    standIns.length > 0 &&
      `${listed(standIns)} ${isOrAre(standIns)} serving${uncovered.length > 0 ? ' the rest' : ''}.`,
    standIns.length === 0 && inLine.length > 0 && `Next in line: ${listed(inLine)}.`,
  ];
  const causes = faults.flatMap((each) => each.target.cause ?? []);
  return {
    level: uncovered.length > 0 ? ('bad' as const) : ('warn' as const),
    title: `${who} ${fault} on ${routesInWords(routes)}${onlyFor ? `, for one ${onlyFor}` : ''}`,
    cause: causes.find(({ message }) => message) ?? causes[0] ?? null,
    response: sentences.filter(Boolean).join(' '),
    details: [...faults.filter(isUncovered), ...faults.filter((each) => !isUncovered(each))].map(detailOf),
  };
}

/** Its problem's title says already whom it holds back. */
const isCallersAccount = ({ uses_callers_key, state }: TargetStatus) =>
  uses_callers_key && state === 'no_ready_key';

const nameInLine = ({ id, state }: TargetStatus) => (state === 'ready' ? id : `${id} (${state})`);

const whyOf = ({ state, degradation, cause }: TargetStatus) =>
  state === 'degraded' && degradation ? symptomOf(degradation) : words(cause?.reason ?? state);

function detailOf({ route, target, standIns, next }: Fault): string {
  const instead = next ? nameInLine(next) : listed(standIns) || 'no other target';
  return `${route}: ${target.id} (${whyOf(target)}) → ${instead}`;
}
