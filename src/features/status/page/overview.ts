import type { Problem, Snapshot } from '../shape.js';
import { type Child, h, svg } from './dom.js';
import { number, percent, span, timeOfDay } from './format.js';
import { actionButton, causeTags, section, tag } from './parts.js';

const TONES = { ok: 'ok', degraded: 'warn', failing: 'bad', draining: 'warn' };
// One failure in thousands must still show.
const MIN_HEIGHT = 4;

export function overview({
  status,
  summary,
  last_minute,
  last_15_minutes,
  history,
  in_flight,
}: Snapshot): Element {
  const { success, saved, failed, success_rate } = last_minute;
  const unaided = success_rate === null ? null : (success - saved) / (success + failed);
  const figure = (label: string, value: string, note: string, tone = 'plain') =>
    h('div', h('dt', label), h(`dd.figure.${tone}`, value), h('dd.note', note));
  return h(
    `section.card.${TONES[status]}`,
    { id: 'overview' },
    h('h1', { 'aria-live': 'polite' }, summary),
    h(
      'dl.figures',
      figure(
        'Success, last minute',
        percent(success_rate),
        `${number(success)} of ${number(success + failed)} requests`,
      ),
      figure('At the first try', percent(unaided), 'served with no fault'),
      figure('Saved', number(saved), `${number(last_15_minutes.saved)} in 15 min`, saved ? 'saved' : 'plain'),
      figure(
        'Failed',
        number(failed),
        `${number(last_15_minutes.failed)} in 15 min`,
        failed ? 'bad' : 'plain',
      ),
      figure('In flight', number(in_flight), 'right now'),
    ),
    chart(history, `Success rate over the last 15 minutes: ${percent(last_15_minutes.success_rate)}`),
    h(
      'p.axis',
      h('span', '15 min ago'),
      h('span.legend', h('span.ok', 'served'), h('span.saved', 'saved'), h('span.bad', 'failed')),
      h('span', 'now'),
    ),
  );
}

function chart(history: Snapshot['history'], label: string): Element {
  const columns = history.map(({ at, success, saved, failed }, index) => {
    const total = success + failed;
    const bar = (tone: string, y: number, height: number) =>
      height > 0 && svg(`rect.${tone}`, { x: index + 0.1, width: 0.8, y, height });
    if (total === 0) return svg('g', bar('idle', 0, 100));
    const heightOf = (count: number) => count && Math.max(MIN_HEIGHT, (100 * count) / total);
    const lost = heightOf(failed);
    return svg(
      'g',
      svg(
        'title',
        `${timeOfDay(at)}: ${percent(success / total)} of ${total}; ${saved} saved, ${failed} failed`,
      ),
      bar('ok', 0, 100),
      bar('saved', lost, Math.min(heightOf(saved), 100 - lost)),
      bar('bad', 0, lost),
    );
  });
  const box = { viewBox: `0 0 ${history.length} 100`, preserveAspectRatio: 'none' };
  return svg('svg.chart', { ...box, role: 'img', 'aria-label': label }, columns);
}

export function drills({ routes }: Snapshot): Child {
  const lines = routes.flatMap(({ name, targets }) =>
    targets.flatMap(({ id, drill }) =>
      drill
        ? `${percent(drill.rate)} of attempts on ${id} (route ${name}) fail with ${drill.faults.join(', ')}.`
        : [],
    ),
  );
  return (
    lines.length > 0 &&
    h('p.drill', { id: 'drills' }, tag('drill', 'A drill is on'), h('span', lines.join(' ')))
  );
}

export function problems({ problems }: Snapshot, now: number): Child {
  const rows = problems.map((problem) => problemRow(problem, now));
  return rows.length > 0 && section('problems', 'What is wrong', null, h('ul.card.rows', rows));
}

function problemRow({ level, title, cause, response, next, next_at, action }: Problem, now: number): Element {
  const leftMs = next_at === null ? undefined : Date.parse(next_at) - now;
  const when = leftMs !== undefined && h('strong', leftMs > 0 ? `in ${span(leftMs)}` : 'when next needed');
  return h(
    `li.problem.${level}`,
    h(
      'div.what',
      h('h3', h('span', title), cause && causeTags(cause, level)),
      h('p', response),
      cause?.message && h('p.message', cause.message),
    ),
    h('p.when', h('span', next), when),
    action && actionButton(action.label, action.path),
  );
}
