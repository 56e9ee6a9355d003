import type { RouteStatus, Snapshot, TargetState, TargetStatus } from '../shape.js';
import { type Child, h } from './dom.js';
import { counted } from './format.js';
import { pauseButton } from './notices.js';
import { drillTag, fold, section, type Tone } from './parts.js';
import { hasFault, isAble, isInMaintenance, modelsOn } from './reading.js';
import { isInUse } from './steady.js';
import { view } from './view.js';
import { labelOf, notesOn } from './wording.js';

const MAX_UNFOLDED = 5;
const TONES: Record<TargetState, Tone> = {
  ready: 'quiet',
  untested: 'quiet',
  degraded: 'warn',
  failing: 'warn',
  no_ready_key: 'warn',
  breaker_open: 'bad',
  probing: 'warn',
  paused: 'quiet',
  disabled: 'quiet',
};

/** 0 for a healthy route, 1 for one with a fault, and 2 for one with nothing left to serve it. */
function troubleOf(route: RouteStatus): number {
  const models = modelsOn(route);
  if (!models.some(isAble)) return 2;
  return Number(
    route.waiting.some(({ overdue }) => overdue > 0) ||
      models.some((one) => hasFault(one) || one.cannot_take),
  );
}

/** Each route's trouble when the reader last left the list alone. It decides only where a row goes. */
let ranks = new Map<string, number>();

export function routes(snapshot: Snapshot, now: number): Child {
  const { routes } = snapshot;
  if (routes.length === 0) return null;
  if (!isInUse('#routes .card')) ranks = new Map(routes.map((route) => [route.name, troubleOf(route)]));
  const paused = new Set(snapshot.maintenance.flatMap(({ id, state }) => (state === 'paused' ? id : [])));
  const draw = (some: RouteStatus[]) => some.map((route) => chain(route, paused, now));
  if (routes.length <= MAX_UNFOLDED)
    return section('routes', 'Routes', null, h('ul.card.rows', draw(routes)));

  const rank = ({ name }: RouteStatus) => ranks.get(name) ?? 0;
  const terms = view.routeQuery.toLowerCase().split(/\s+/).filter(Boolean);
  const matching = routes.filter((route) => matches(route, terms)).sort((a, b) => rank(b) - rank(a));
  const shown = (terms.length > 0 ? matching : matching.filter(rank)).slice(0, MAX_UNFOLDED);
  const rest = matching.slice(shown.length);
  const label = 'Filter by route, model or state';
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
      rest.length > 0 && fold('routes', labelOfFold(rest), () => draw(rest)),
      matching.length === 0 && h('li.empty', 'No route matches.'),
    ),
  );
}

function labelOfFold(folded: readonly RouteStatus[]): string {
  const faulty = folded.filter(troubleOf).length;
  const healthy = folded.length - faulty;
  return [
    faulty > 0 && `${counted(faulty, 'route')} with a fault`,
    healthy > 0 && counted(healthy, 'healthy route'),
  ]
    .filter(Boolean)
    .join(', and ');
}

function matches(route: RouteStatus, terms: readonly string[]): boolean {
  const models = modelsOn(route).map((one) => `${one.via ?? ''} ${one.id} ${labelOf(one)}`);
  return terms.every((term) => [route.name, ...models].some((part) => part.toLowerCase().includes(term)));
}

function chain(route: RouteStatus, paused: Set<string>, now: number): Element {
  const { name, targets, passed_through } = route;
  const answers = modelsOn(route).reduce((sum, one) => sum + one.answers, 0);
  const model = (one: TargetStatus, button: Child = null) => card(one, notesOn(one, answers, now), button);
  const listed = (one: TargetStatus): Child => {
    const models = passed_through.filter(({ via }) => via === one.id).map((each) => model(each));
    if (one.id.includes('*'))
      return models.length > 0 ? h('div.pattern', h('p.note', `through ${one.id}`), models) : model(one);
    const isPaused = paused.has(one.id);
    return [
      model(one, (isPaused || !isInMaintenance(one)) && pauseButton('target', one.id, isPaused)),
      models,
    ];
  };
  const places = [...new Set(targets.map(({ place }) => place))].map((place) =>
    h('li', h('div', targets.filter((one) => one.place === place).map(listed))),
  );
  return h(
    'li.labelled',
    { 'data-id': name },
    h('div', h('h3', name), h('p.note', meaningOf(name, targets))),
    places.length > 0
      ? h('ol.chain', places)
      : h(
          'div.named',
          passed_through.map((one) => model(one)),
        ),
  );
}

function meaningOf(name: string, targets: readonly TargetStatus[]): string | false {
  if (targets.length === 0) return 'requests to provider/model';
  return name === '*' ? 'any other model name' : name.includes('*') && 'any name that fits';
}

function card(one: TargetStatus, notes: readonly string[], button: Child): Element {
  const { id, state, is_serving, cannot_take, drill } = one;
  const tone = is_serving && state === 'ready' ? 'ok' : cannot_take ? 'warn' : TONES[state];
  return h(
    `div.target.${tone}.${state}`,
    h(
      'div',
      h('p.name', h('span', id), drillTag(drill !== null)),
      h(
        'p.note',
        h('span.state', labelOf(one)),
        notes.map((note) => ` · ${note}`),
      ),
    ),
    button,
  );
}
