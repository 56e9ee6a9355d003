import type { RouteStatus, Snapshot, TargetState, TargetStatus } from '../shape.js';
import { type Child, h } from './dom.js';
import { counted, duration, percent, words } from './format.js';
import { pauseButton } from './notices.js';
import { drillTag, fold, section, type Tone } from './parts.js';
import { isInUse } from './steady.js';
import { view } from './view.js';

const MAX_UNFOLDED = 5;
const STATES: Record<TargetState, [Tone, string]> = {
  ready: ['quiet', 'Ready'],
  untested: ['quiet', 'Untested'],
  degraded: ['warn', 'Degraded'],
  failing: ['warn', 'Failing'],
  no_ready_key: ['warn', 'No ready key'],
  breaker_open: ['bad', 'Breaker open'],
  probing: ['warn', 'Probing'],
  paused: ['quiet', 'Paused'],
  disabled: ['quiet', 'Disabled'],
};

const allTargets = ({ targets, passed_through }: RouteStatus) => [...targets, ...passed_through];

/** 0 for a healthy route, 1 for one with a fault, and 2 for one with nothing left to serve it. */
function troubleOf(route: RouteStatus): number {
  if (route.serving.length === 0) return 2;
  return Number(allTargets(route).some(({ state }) => STATES[state][0] !== 'quiet'));
}

let troubles = new Map<string, number>();

export function routes(snapshot: Snapshot): Child {
  const { routes } = snapshot;
  if (routes.length === 0) return null;
  if (!isInUse('#routes .card')) troubles = new Map(routes.map((route) => [route.name, troubleOf(route)]));
  const paused = new Set(snapshot.maintenance.flatMap(({ id, state }) => (state === 'paused' ? id : [])));
  const draw = (some: RouteStatus[]) => some.map((route) => chain(route, paused));
  if (routes.length <= MAX_UNFOLDED)
    return section('routes', 'Routes', null, h('ul.card.rows', draw(routes)));

  const trouble = ({ name }: RouteStatus) => troubles.get(name) ?? 0;
  const terms = view.routeQuery.toLowerCase().split(/\s+/).filter(Boolean);
  const matching = routes.filter((route) => matches(route, terms)).sort((a, b) => trouble(b) - trouble(a));
  const troubled = matching.filter(trouble);
  const shown = (terms.length > 0 ? matching : troubled).slice(0, MAX_UNFOLDED);
  const rest = matching.slice(shown.length);
  const folded = (id: string, some: RouteStatus[], label: string) =>
    some.length > 0 && fold(id, label, () => draw(some));
  const [faulty, healthy] = [rest.filter(trouble), rest.filter((route) => !trouble(route))];
  const label = 'Filter by route, provider or model';
  return section(
    'routes',
    'Routes',
    [
      h('span.note', terms.length > 0 ? `${matching.length} of ${routes.length}` : String(routes.length)),
      h('input', {
        id: 'route-filter',
        type: 'search',
        value: view.routeQuery,
        placeholder: label,
        'aria-label': label,
      }),
    ],
    h(
      'ul.card.rows',
      draw(shown),
      folded('faulty', faulty, `${counted(faulty.length, 'more route')} with a fault`),
      folded('healthy', healthy, counted(healthy.length, 'healthy route')),
      matching.length === 0 && h('li.empty', 'No route matches.'),
    ),
  );
}

function matches(route: RouteStatus, terms: readonly string[]): boolean {
  const text = [route.name, ...allTargets(route).map(({ id, state }) => `${id} ${STATES[state][1]}`)];
  return terms.every((term) => text.some((part) => part.toLowerCase().includes(term)));
}

function chain({ name, serving, targets, passed_through }: RouteStatus, paused: Set<string>): Element {
  const answers = targets.reduce((sum, one) => sum + one.answers, 0);
  const listed = (one: TargetStatus) => {
    const isPaused = paused.has(one.id);
    const mayPause =
      isPaused || (one.state !== 'paused' && one.state !== 'disabled' && !one.id.includes('*'));
    return target(
      one,
      serving.includes(one.id),
      answers,
      mayPause && pauseButton('target', one.id, isPaused),
    );
  };
  const places = [...new Set(targets.map(({ place }) => place))].map((place) =>
    h('li', targets.filter((one) => one.place === place).map(listed)),
  );
  const named = passed_through.map((one) => target(one, false, 0, null));
  return h(
    'li.labelled',
    { 'data-id': name },
    h('div', h('h3', name), h('p.note', meaningOf(name, targets))),
    h('div', places.length > 0 && h('ol.chain', places), named.length > 0 && h('div.named', named)),
  );
}

function meaningOf(name: string, targets: readonly TargetStatus[]): string | false {
  if (targets.length === 0) return 'calls to provider/model';
  return name === '*' ? 'any other model name' : name.includes('*') && 'any name that fits';
}

function target(one: TargetStatus, isServing: boolean, answersOfRoute: number, button: Child): Element {
  const { id, state, answers, drill } = one;
  const [tone, label] = isServing && state === 'ready' ? ['ok', 'Serving'] : STATES[state];
  const notes = [
    whyOf(one),
    isServing && answers > 0 && `${answers.toLocaleString('en')} of ${counted(answersOfRoute, 'answer')}`,
    id.endsWith('/*') && "the caller's model",
  ];
  return h(
    `div.target.${tone}.${state}`,
    h(
      'div',
      h('p.name', h('span', id), drillTag(drill !== null)),
      h(
        'p.note',
        h('span.state', label),
        notes.map((note) => note && ` · ${note}`),
      ),
    ),
    button,
  );
}

function whyOf({ state, cause, degradation, keys, keys_ready }: TargetStatus): string | false {
  if (state === 'untested') return 'not needed since it failed';
  if (!degradation) return cause ? words(cause.reason) : keys_ready < keys && `${keys_ready} of ${keys} keys`;
  const { symptom, usual, current } = degradation;
  const spell = {
    first_token: duration,
    tokens_per_second: (rate: number) => `${Number(rate.toPrecision(2))} tokens/s`,
    failures: (share: number) => `${percent(share)} fail`,
  }[symptom];
  return usual > 0 ? `${spell(current)}, usually ${spell(usual)}` : spell(current);
}
