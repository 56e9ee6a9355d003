import type { Problem, Snapshot } from '../shape.js';
import { type Child, h } from './dom.js';
import { span } from './format.js';
import { actionButton, causeTags, fold, section } from './parts.js';
import { hasKeyboard, isInUse } from './steady.js';

const GONE_SHOWN_MS = 4000;

interface Row {
  readonly problem: Problem;
  readonly goneAt?: number;
}

let rows: readonly Row[] = [];

/**
 * While the reader is pointing at the list or has the focus in it, rows keep their order, new ones go last,
 * and a problem that has ended stays for a moment.
 */
function steadied(problems: readonly Problem[]): Row[] {
  if (!isInUse('#problems .card')) return problems.map((problem) => ({ problem }));
  const kept = rows.flatMap(({ problem: old, goneAt = performance.now() }): Row | [] => {
    const problem = problems.find(({ id }) => id === old.id);
    if (problem) return { problem };
    return hasKeyboard('#problems') || performance.now() < goneAt + GONE_SHOWN_MS
      ? { problem: old, goneAt }
      : [];
  });
  const added = problems.filter(({ id }) => !kept.some(({ problem }) => problem.id === id));
  return [...kept, ...added.map((problem) => ({ problem }))];
}

export function problems({ problems, problems_omitted }: Snapshot, now: number): Child {
  rows = steadied(problems);
  const omitted = problems_omitted > 0 && h('li.empty', `And ${problems_omitted} more, none of them worse.`);
  const list = h(
    'ul.card.rows',
    rows.map((row) => problemRow(row, now)),
    omitted,
  );
  return rows.length > 0 && section('problems', 'What is wrong', null, list);
}

function problemRow({ problem, goneAt }: Row, now: number): Element {
  const { id, title, cause, response, details, next, next_at, action } = problem;
  const isGone = goneAt !== undefined;
  const tone = isGone ? 'quiet' : problem.level;
  const leftMs = next_at === null ? undefined : Date.parse(next_at) - now;
  const when = leftMs !== undefined && h('strong', leftMs > 0 ? `in ${span(leftMs)}` : 'when next needed');
  const lines = () =>
    h(
      'ul.note.details',
      details.map((line) => h('li', line)),
    );
  return h(
    `li.problem.${tone}`,
    { 'data-id': id },
    h(
      'div.what',
      h('h3', h('span', title), cause && causeTags(cause, tone)),
      h('p', response),
      cause?.message && h('p.message', cause.message),
      details.length > 0 && fold(`problem ${id}`, 'List them', lines, 'p'),
    ),
    h('p.when', isGone ? h('strong', 'Cleared') : [h('span', next), when]),
    action && actionButton(action.label, action.path, { 'aria-disabled': String(isGone) }),
  );
}
