// Shows what an operator has done on purpose: drills and maintenance.
import type { Maintenance, Snapshot } from '../shape.js';
import { type Child, h } from './dom.js';
import { counted, percent, span } from './format.js';
import { actionButton, fold, section, tag } from './parts.js';

const MAX_DRILLS = 3;
const MAX_UNFOLDED = 3;

export function drills({ routes }: Snapshot): Child {
  const lines = routes.flatMap(({ name, targets }) =>
    targets.flatMap(({ id, drill }) =>
      drill
        ? `${percent(drill.rate)} of attempts on ${id} (route ${name}) get ${drill.faults.join(', ')}.`
        : [],
    ),
  );
  const more = lines.splice(MAX_DRILLS).length;
  if (more > 0) lines.push(`And ${counted(more, 'other target')}.`);
  return (
    lines.length > 0 &&
    h('p.drill', { id: 'drills' }, tag('drill', 'A drill is on'), h('span', lines.join(' ')))
  );
}

let latest: Snapshot | undefined;
let lost: string[] = [];

/** Remembers the pauses that a restart has ended. The new process cannot say, because it never knew of them. */
export function noteLostPauses(snapshot: Snapshot): void {
  const isOut = (name: string) => snapshot.maintenance.some(({ id }) => id === name);
  if (latest && snapshot.started_at > latest.now) {
    const inForce = latest.maintenance.filter(({ until }) => until !== null && until > snapshot.now);
    lost.push(...inForce.map(({ id }) => id));
  }
  lost = lost.filter((id) => !isOut(id));
  latest = snapshot;
}

export function lostPauses(): Child {
  const text = `The proxy restarted, which ended the pause of ${lost.join(', ')}.`;
  return lost.length > 0 && h('p.warn', { id: 'lost-pauses' }, tag('warn', 'Back in use'), h('span', text));
}

export function maintenance({ maintenance, providers, redis }: Snapshot, now: number): Child {
  const caveat = {
    none: ', or when the proxy restarts',
    up: '',
    away: '. Redis is away, so other replicas may not know of it',
  }[redis ?? 'none'];
  const row = ({ id, state, until }: Maintenance) => {
    const kind = providers.some(({ name }) => name === id) ? 'provider' : 'target';
    const note = until
      ? `Resumes by itself in ${span(Date.parse(until) - now)}${caveat}.`
      : 'The config has enabled: false.';
    return h(
      'li.out',
      { 'data-id': `${state} ${id}` },
      h('p.name', h('span', id), tag('quiet', state), h('span.note', note)),
      state === 'paused' && pauseButton(kind, id, true),
    );
  };
  const rest = maintenance.slice(MAX_UNFOLDED);
  const rows = [
    maintenance.slice(0, MAX_UNFOLDED).map(row),
    rest.length > 0 && fold('maintenance', `${rest.length} more`, () => rest.map(row)),
  ];
  return (
    maintenance.length > 0 && section('maintenance', 'Out for maintenance', null, h('ul.card.rows', rows))
  );
}

export function pauseButton(kind: 'provider' | 'target', id: string, isPaused: boolean): Element {
  const label = isPaused ? 'Resume' : 'Pause';
  const path = `/status/${label.toLowerCase()}?${new URLSearchParams({ [kind]: id })}`;
  return actionButton(label, path, { 'aria-label': `${label} ${id}`, 'data-subject': id });
}
