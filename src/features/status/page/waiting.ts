import type { Snapshot } from '../shape.js';
import { type Child, h } from './dom.js';
import { section } from './parts.js';
import { waitInWords } from './wording.js';

const MAX_ROWS = 10;

export function waiting({ routes }: Snapshot): Child {
  const groups = routes
    .flatMap(({ name, waiting }) => waiting.map((group) => ({ route: name, ...group })))
    .sort((a, b) => b.longest_ms - a.longest_ms);
  const rows = groups
    .slice(0, MAX_ROWS)
    .map((group) =>
      h(
        'li.out',
        { 'data-id': `${group.route} ${group.target}` },
        h('p.story', h('strong', group.route), h('span', waitInWords(group))),
        h('p.note', 'the oldest is ', h('code', group.oldest)),
      ),
    );
  const more = groups.length > MAX_ROWS && h('li.empty', `And ${groups.length - MAX_ROWS} shorter waits.`);
  return (
    rows.length > 0 && section('waiting', 'Callers who are waiting', null, h('ul.card.rows', rows, more))
  );
}
