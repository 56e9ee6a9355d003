// However many routes a provider's fault touches, it is one problem.
import { CALLERS_KEY, killsKey } from '../../../core/index.js';
import type { Problem, RouteStatus, TargetStatus } from '../shape.js';
import { isInMaintenance, isSound } from '../targets.js';
import { counted, isOrAre, listed } from '../text.js';
import { action, distinct, earliest, groupBy, problem, type Some } from './problem.js';

/** An unhealthy target on one route, and the targets that serve in its place. */
interface Fault {
  readonly route: string;
  readonly target: TargetStatus;
  readonly standIns: string[];
}

const isDown = ({ target: { state } }: Fault) => state === 'breaker_open' || state === 'probing';
const isUncovered = ({ standIns }: Fault) => standIns.length === 0;

export function ofTargets(routes: readonly RouteStatus[]): Problem[] {
  const faults = routes.flatMap((route) =>
    [...route.targets, ...route.passed_through]
      .filter((target) => !isSound(target))
      .map((target): Fault => ({ route: route.name, target, standIns: standInsFor(route, target) })),
  );
  const byProvider = groupBy(faults, ({ target }) => target.provider);
  return [...byProvider].flatMap(([provider, all]) => {
    const hasOutage = all.some(isDown);
    const kindOf = ({ target: { state, degradation } }: Fault) => {
      if (state === 'no_ready_key') return 'keyless';
      return degradation && !(hasOutage && degradation.symptom === 'failures') ? 'degraded' : 'down';
    };
    return [...groupBy(all, kindOf)].flatMap(([kind, group]) => {
      const tell = { down, degraded, keyless }[kind] as typeof keyless;
      return tell(`${kind} ${provider}`, group) ?? [];
    });
  });
}

function standInsFor({ targets, serving }: RouteStatus, target: TargetStatus): string[] {
  if (targets.includes(target)) return serving.filter((id) => id !== target.id);
  // A model that a caller named falls back to the route's other places.
  const fallback = targets.find(({ place, state }) => place !== target.place && state === 'ready');
  return fallback ? [fallback.id] : [];
}

function down(id: string, faults: Some<Fault>): Problem {
  const open = faults.filter(isDown);
  const [first] = open;
  if (!first) {
    const told = tell(faults, 'is failing', 'It is still tried in its turn.', 'Requests keep trying it.');
    return problem({ id, ...told, next: 'Ends with its next success' });
  }
  const breakers = open.length > 1 ? `${open.length} breakers are open` : 'Its breaker is open';
  const due = open.filter(({ target }) => target.state === 'breaker_open');
  return problem({
    id,
    ...tell(faults, 'is down', `${breakers}.`, `${breakers}, but requests still try it.`),
    next: due.length > 0 ? 'Next probe' : 'A probe is under way',
    next_at: earliest(due.map(({ target }) => target.until)),
    action:
      open.length > 1
        ? action('Reset breakers', 'reset', { provider: first.target.provider })
        : action('Reset breaker', 'reset', { route: first.route, target: first.target.id }),
  });
}

function degraded(id: string, faults: Some<Fault>): Problem {
  const symptom = `${symptomOf(faults[0].target)}.`;
  const told = tell(faults, 'is degraded', symptom, `${symptom} It keeps its traffic.`);
  // A degraded target still answers, so this is only a warning.
  return problem({ id, ...told, level: 'warn', next: 'Ends when its probes do well' });
}

function keyless(id: string, faults: Some<Fault>): Problem | undefined {
  const isDead = ({ target }: Fault) => killsKey(target.cause?.reason);
  // A dead key has a line of its own, which is enough while a fallback serves.
  if (faults.every((fault) => isDead(fault) && !isUncovered(fault))) return undefined;
  const [{ target }] = faults;
  if (target.uses_callers_key) {
    return problem({
      id,
      ...tell(
        faults,
        "has nothing left for the caller's own account",
        'It is skipped.',
        'That caller gets its refusal.',
      ),
      next: 'Tried again',
      next_at: earliest(faults.map((each) => each.target.until)),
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
    next_at: earliest(faults.map(({ target }) => target.until)),
  });
}

function tell(faults: Some<Fault>, fault: string, whenCovered: string, whenAlone: string) {
  const [{ route, target }] = faults;
  const routes = distinct(faults.map((each) => each.route));
  const who = faults.every((each) => each.target.id === target.id) ? target.id : target.provider;
  const uncovered = distinct(faults.filter(isUncovered).map((each) => each.route));
  const standIns = distinct(faults.flatMap((each) => each.standIns));
  const where = routes.length > 1 ? ` on ${listed(uncovered)}` : '';
  const sentences = [
    faults.some(({ target }) => target.drill?.rate) && 'A drill is on.',
    uncovered.length > 0 ? `No other target is healthy${where}. ${whenAlone}` : whenCovered,
    standIns.length > 0 &&
      `${listed(standIns)} ${isOrAre(standIns)} serving${uncovered.length > 0 ? ' the rest' : ''}.`,
  ];
  const causes = faults.flatMap((each) => each.target.cause ?? []);
  return {
    level: uncovered.length > 0 ? ('bad' as const) : ('warn' as const),
    title: `${who} ${fault} on ${routes.length > 1 ? counted(routes.length, 'route') : `route ${route}`}`,
    cause: causes.find(({ message }) => message) ?? causes[0] ?? null,
    response: sentences.filter(Boolean).join(' '),
    details: [...faults.filter(isUncovered), ...faults.filter((each) => !isUncovered(each))].map(detailOf),
  };
}

function detailOf({ route, target, standIns }: Fault): string {
  const why = target.degradation ? symptomOf(target) : target.cause?.reason.replaceAll('_', ' ');
  return `${route}: ${target.id} (${why}) → ${listed(standIns) || 'no other target'}`;
}

function symptomOf({ degradation }: TargetStatus): string {
  const { symptom, usual = 0, current = 0 } = degradation ?? {};
  const against = (spell: (value: number) => string) =>
    usual > 0 ? `, against a usual ${spell(usual)}` : '';
  const seconds = (ms: number) => (ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`);
  const percent = (share: number) => `${Math.round(share * 100)}%`;
  const rate = (tokens: number) => String(Number(tokens.toPrecision(2)));
  if (symptom === 'first_token') return `Its first token takes ${seconds(current)}${against(seconds)}`;
  if (symptom === 'tokens_per_second') return `It writes ${rate(current)} tokens a second${against(rate)}`;
  return `${percent(current)} of its calls fail, against a usual ${percent(usual)}`;
}

/** Maintenance is no fault, but a route that it has emptied refuses every request. */
export function ofEmptiedRoutes(routes: readonly RouteStatus[]): Problem[] {
  const names = routes
    .filter(({ targets }) => targets.length > 0 && targets.every(isInMaintenance))
    .map(({ name }) => name);
  if (names.length === 0) return [];
  const where = names.length > 1 ? counted(names.length, 'route') : `route ${names[0]}`;
  return [
    problem({
      id: 'emptied',
      level: 'warn',
      title: `Every target of ${where} is out for maintenance`,
      response: 'Requests there get a 503 at once.',
      details: names,
      next: 'Ends when one is resumed or enabled',
    }),
  ];
}
