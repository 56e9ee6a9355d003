import type { Snapshot } from '../shape.js';
import { h, svg } from './dom.js';
import { number, percent, timeOfDay } from './format.js';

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
  const { success, saved, failed, abandoned, success_rate } = last_minute;
  const judged = success + failed + abandoned;
  const inAll = (count: number) => `${number(count)} in 15 min`;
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
        `${number(success)} of ${number(judged)} requests`,
      ),
      figure(
        'Saved by retry or fallback',
        number(saved),
        inAll(last_15_minutes.saved),
        saved ? 'saved' : 'plain',
      ),
      figure('Failed', number(failed), inAll(last_15_minutes.failed), failed ? 'bad' : 'plain'),
      figure(
        'Callers gave up',
        number(abandoned),
        inAll(last_15_minutes.abandoned),
        abandoned ? 'bad' : 'plain',
      ),
      figure('In flight', number(in_flight), 'right now'),
    ),
    chart(history, `Success rate over the last 15 minutes: ${percent(last_15_minutes.success_rate)}`),
    h(
      'p.axis',
      h('span', '15 min ago'),
      h('span.legend', h('span.ok', 'served'), h('span.saved', 'saved'), h('span.bad', 'unanswered')),
      h('span', 'now'),
    ),
  );
}

function chart(history: Snapshot['history'], label: string): Element {
  const columns = history.map(({ at, success, saved, failed, abandoned }, index) => {
    const total = success + failed + abandoned;
    const bar = (tone: string, y: number, height: number) =>
      height > 0 && svg(`rect.${tone}`, { x: index + 0.1, width: 0.8, y, height });
    if (total === 0) return svg('g', bar('idle', 0, 100));
    const heightOf = (count: number) => count && Math.max(MIN_HEIGHT, (100 * count) / total);
    const lost = heightOf(failed + abandoned);
    return svg(
      'g',
      svg(
        'title',
        `${timeOfDay(at)}: ${percent(success / total)} of ${total}; ${saved} saved, ${failed} failed, ${abandoned} gave up`,
      ),
      bar('ok', 0, 100),
      bar('saved', lost, Math.min(heightOf(saved), 100 - lost)),
      bar('bad', 0, lost),
    );
  });
  const box = { viewBox: `0 0 ${history.length} 100`, preserveAspectRatio: 'none' };
  return svg('svg.chart', { ...box, role: 'img', 'aria-label': label }, columns);
}
