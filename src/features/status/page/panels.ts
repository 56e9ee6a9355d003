import type { Snapshot } from '../shape.js';
import { type Child, h, svg } from './dom.js';
import { fold, section } from './parts.js';

const MAX_UNFOLDED = 8;

type Row = Snapshot['panels'][number]['rows'][number];

export function panels({ panels }: Snapshot): Child {
  const cards = panels.map(({ title, rows }) => {
    const isQuiet = ({ level }: Row) => level !== 'warn' && level !== 'bad';
    const folded = rows.slice(MAX_UNFOLDED).filter(isQuiet);
    const shown = rows.filter((row) => !folded.includes(row));
    const rest = () => h('dl', folded.map(panelRow));
    const more = folded.length > 0 && fold(`panel ${title}`, `${folded.length} more`, rest, 'p');
    return section(`panel-${title}`, title, null, h('div.card.panel', h('dl', shown.map(panelRow)), more));
  });
  return cards.length > 0 && h('div', { id: 'panels' }, cards);
}

function panelRow({ label, value, level, share }: Row): Element {
  const width = `${100 * Math.min(1, Math.max(0, share || 0))}%`;
  return h(
    `div.${level ?? 'plain'}`,
    h('dt', label),
    h('dd', value),
    share !== undefined &&
      h('dd.share', svg('svg.bar', { 'aria-hidden': 'true' }, svg('rect', { width, height: '100%' }))),
  );
}
