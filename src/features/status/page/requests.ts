import type { AttemptHistory, RequestHistory } from '../shape.js';
import { type Child, h, svg } from './dom.js';
import { duration, timeOfDay, words } from './format.js';
import { drillTag, section, type Tone, tag } from './parts.js';

const MAX_UNFILTERED = 8;
const MIN_WIDTH = 1.5;
const FILTERS = { all: 'Latest', failed: 'Failed', saved: 'Saved', client_error: 'Rejected' };
const TONES = {
  failed: 'bad',
  saved: 'saved',
  client_error: 'quiet',
  success: 'ok',
  cancelled: 'warn',
} as const;

export type Filter = keyof typeof FILTERS;

export function requests(all: readonly RequestHistory[], filter: Filter, isHeld: boolean): Element {
  const shown =
    filter === 'all' ? all.slice(0, MAX_UNFILTERED) : all.filter(({ outcome }) => outcome === filter);
  const tabs = Object.entries(FILTERS).map(([name, label]) =>
    h('button', { type: 'button', 'data-filter': name, 'aria-pressed': String(name === filter) }, label),
  );
  const none = `No request has ${filter === 'all' ? 'failed or needed saving' : `been listed as ${FILTERS[filter].toLowerCase()}`}.`;
  return section(
    'requests',
    'Failed and saved requests',
    [h('span.note', isHeld && 'held while a row is open'), h('div.tabs', tabs)],
    h('div.card.rows', shown.length > 0 ? shown.map(request) : h('p.empty', none)),
  );
}

function request(summary: RequestHistory): Element {
  const { id, outcome, route, client, stream, ended_at, ms, attempts, attempts_omitted, rescues } = summary;
  const facts = [
    id,
    client && `client ${client}`,
    stream && 'stream',
    rescues.length > 0 && `rescues: ${rescues.join(', ')}`,
    attempts_omitted > 0 && `${attempts_omitted} attempts in the middle are left out`,
  ];
  return h(
    'details',
    { 'data-id': id },
    h(
      'summary',
      h('time.note', { datetime: ended_at }, timeOfDay(ended_at)),
      tag(TONES[outcome], outcome === 'client_error' ? 'rejected' : outcome),
      h(
        'span.story',
        route !== null && h('strong', route),
        h('span', storyOf(summary)),
        drillTag(summary.injected),
      ),
      timeline(attempts, ms),
      h('span.note.took', duration(ms)),
    ),
    h(
      'ol.attempts',
      summary.skipped.map(({ target, reason }) =>
        h('li', h('p.story', h('span', target), tag('quiet', `skipped: ${words(reason)}`))),
      ),
      attempts.map((one) => attempt(one, ms)),
    ),
    h('p.note.facts', facts.filter(Boolean).join(' · ')),
  );
}

function storyOf({ attempts, skipped, served_by, error }: RequestHistory): string {
  const failures = attempts
    .map(({ result }) => result)
    .filter((result) => result !== 'ok' && result !== 'cancelled');
  const reasons = new Set([...skipped.map(({ reason }) => `${reason} (skipped)`), ...failures].map(words));
  const ending = error ? `${error.status} ${words(error.code)}` : served_by;
  if (error) reasons.delete(words(error.code));
  return [[...reasons].join(', '), ending].filter(Boolean).join(' → ');
}

const toneOf = ({ result }: AttemptHistory): Tone =>
  result === 'ok' ? 'ok' : result === 'cancelled' ? 'quiet' : 'bad';

function attempt(one: AttemptHistory, totalMs: number): Element {
  const { target, key, result, status, message, injected, probe, rescue, ms } = one;
  const withheld =
    toneOf(one) === 'bad' && h('p.note.withheld', 'The message is withheld: it may quote the request.');
  return h(
    'li',
    h(
      'p.story',
      h('span', target),
      key !== 'none' && h('code.note', key),
      tag(toneOf(one), status ? `${status} ${words(result)}` : words(result)),
      probe && tag('quiet', 'probe'),
      rescue && tag('saved', words(rescue)),
      drillTag(injected),
    ),
    timeline([one], totalMs),
    h('span.note.took', duration(ms)),
    message === null ? withheld : h('p.message', message),
  );
}

/** The gaps between attempts are the pauses. */
function timeline(attempts: readonly AttemptHistory[], totalMs: number): Child {
  const scale = 100 / Math.max(1, totalMs);
  const bars = attempts.map((one) => {
    const width = Math.max(MIN_WIDTH, one.ms * scale);
    const x = Math.min(one.start_ms * scale, 100 - width);
    return svg(`rect.${toneOf(one)}`, { x: `${x}%`, width: `${width}%`, height: '100%', rx: 2 });
  });
  return svg('svg.bar', { 'aria-hidden': 'true' }, bars);
}
