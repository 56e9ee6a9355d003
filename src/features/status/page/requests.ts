import type { AttemptHistory, Cost, ListedRequest, RequestHistory, Snapshot } from '../shape.js';
import { type Child, h, svg } from './dom.js';
import { duration, moment, number, timeOfDay, words } from './format.js';
import { drillTag, section, type Tone, tag } from './parts.js';
import { isInUse } from './steady.js';
import { type Filter, view } from './view.js';
import { storyOf } from './wording.js';

const MAX_UNFILTERED = 10;
const MIN_WIDTH = 1.5;
const FILTERS: Record<Filter, string> = {
  all: 'Latest',
  failed: 'Failed',
  cancelled: 'Gave up',
  saved: 'Saved',
  client_error: 'Rejected',
};
const OUTCOMES: Record<RequestHistory['outcome'], [Tone, string]> = {
  running: ['warn', 'running'],
  success: ['ok', 'served'],
  saved: ['saved', 'saved'],
  failed: ['bad', 'failed'],
  cancelled: ['warn', 'gave up'],
  client_error: ['quiet', 'rejected'],
};

let listed: readonly ListedRequest[] = [];

export function requests(snapshot: Snapshot, now: number): Element {
  const { filter } = view;
  const isHeld = isInUse('#requests details') || document.querySelector('#requests [open]') !== null;
  if (!isHeld) listed = snapshot.requests;
  const shown =
    filter === 'all' ? listed.slice(0, MAX_UNFILTERED) : listed.filter(({ outcome }) => outcome === filter);
  const tabs = Object.entries(FILTERS).map(([name, label]) =>
    h('button', { type: 'button', 'data-filter': name, 'aria-pressed': String(name === filter) }, label),
  );
  const none = filter === 'all' ? 'No request has failed or needed saving.' : 'No request is listed here.';
  const rows = shown.map((one) =>
    h('details', { 'data-id': one.id }, h('summary.line', headline(one, one.alike)), particulars(one, now)),
  );
  return section(
    'requests',
    'Requests in trouble',
    [h('span.note', isHeld && 'held while you read'), h('div.tabs', tabs)],
    h('div.card.rows.requests', rows.length > 0 ? rows : h('p.empty', none)),
  );
}

export function headline(history: RequestHistory, alike = 0): Child {
  const { outcome, route, asked, ended_at, ms, attempts } = history;
  const name = route ?? asked?.model ?? asked?.path;
  return [
    h('time.note', { datetime: ended_at }, timeOfDay(ended_at)),
    tag(...OUTCOMES[outcome]),
    h(
      'span.story',
      name && h('strong', name),
      h('span', storyOf(history)),
      drillTag(history.injected),
      alike > 0 && tag('quiet', `and ${number(alike)} more`),
    ),
    timeline(attempts, ms),
    h('span.note.took', duration(ms)),
  ];
}

export function particulars(history: RequestHistory, now: number): Child {
  const { id, caller_request_id, client, user, asked, stream, error, rescues, attempts_omitted } = history;
  const facts = {
    id,
    "caller's id": caller_request_id,
    client,
    user,
    path: asked?.path,
    [stream ? 'stream ended' : 'ended']: history.outcome !== 'running' && moment(history.ended_at, now),
    rescues: rescues.join(', '),
    cost: history.cost && costText(history.cost),
    unpriced: history.cost?.unpriced.map(words).join(', '),
    'attempts left out': attempts_omitted > 0 && String(attempts_omitted),
  };
  return [
    h(
      'ol.attempts',
      error?.message && h('li', h('p.message', error.message)),
      history.skipped.map(({ target, reason }) =>
        h('li', h('p.story', h('span', target), tag('quiet', `skipped: ${words(reason)}`))),
      ),
      history.attempts.map((one) => attempt(one, history.ms)),
    ),
    h(
      'dl.note.facts',
      Object.entries(facts).map(([name, value]) => value && h('div', h('dt', name), h('dd', value))),
    ),
  ];
}

const costText = ({ usd, estimated }: Cost) =>
  usd === null ? 'unknown' : `$${Number(usd.toFixed(6))}${estimated ? ', an estimate' : ''}`;

const toneOf = ({ result }: AttemptHistory): Tone =>
  result === 'ok' ? 'ok' : result === 'cancelled' || result === 'running' ? 'quiet' : 'bad';

function attempt(one: AttemptHistory, totalMs: number): Element {
  const { target, key, result, status, upstream_id, message, injected, probe, rescue, ms } = one;
  const withheld =
    toneOf(one) === 'bad' && h('p.note.aside', 'The message is withheld: it may quote the request.');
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
    upstream_id && h('p.note.aside', "The provider's id: ", h('code', upstream_id)),
  );
}

/** Draws the attempts on the request's timeline. The gaps between them are backoffs and other waits. */
function timeline(attempts: readonly AttemptHistory[], totalMs: number): Child {
  const scale = 100 / Math.max(1, totalMs);
  const bars = attempts.map((one) => {
    const width = Math.max(MIN_WIDTH, one.ms * scale);
    const x = Math.min(one.start_ms * scale, 100 - width);
    return svg(`rect.${toneOf(one)}`, { x: `${x}%`, width: `${width}%`, height: '100%', rx: 2 });
  });
  return svg('svg.bar', { 'aria-hidden': 'true' }, bars);
}
