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

export function maintenance({ maintenance, providers }: Snapshot, now: number): Child {
  const row = ({ id, state, until }: Maintenance) => {
    const kind = providers.some(({ name }) => name === id) ? 'provider' : 'target';
    const note = until
      ? `Resumes by itself in ${span(Date.parse(until) - now)}.`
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
  return actionButton(label, path, { 'aria-label': `${label} ${id}` });
}
