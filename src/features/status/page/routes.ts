import type { KeyStatus, ProviderStatus, RouteStatus, Snapshot, TargetStatus } from '../shape.js';
import { type Child, h, svg } from './dom.js';
import { number, span, words } from './format.js';
import { actionButton, causeTags, drillTag, section, type Tone, tag } from './parts.js';

const STATES: Record<TargetStatus['state'], [Tone, string]> = {
  ready: ['quiet', 'Ready'],
  failing: ['warn', 'Failing'],
  no_ready_key: ['warn', 'No ready key'],
  breaker_open: ['bad', 'Breaker open'],
  probing: ['warn', 'Probing'],
};

export function routes({ routes }: Snapshot): Child {
  return routes.length > 0 && section('routes', 'Routes', null, h('ul.card.rows', routes.map(chain)));
}

function chain({ name, serving, targets, passed_through }: RouteStatus): Element {
  const places = [...new Set(targets.map(({ place }) => place))].map((place) =>
    h(
      'li',
      targets.filter((one) => one.place === place).map((one) => target(one, serving.includes(one.id))),
    ),
  );
  const named = passed_through.map((one) => target(one, false));
  return h(
    'li.labelled',
    h('h3', name),
    h('div', places.length > 0 && h('ol.chain', places), named.length > 0 && h('div.named', named)),
  );
}

function target({ id, state, cause, keys, keys_ready, drill }: TargetStatus, isServing: boolean): Element {
  const [tone, label] = isServing && state === 'ready' ? ['ok', 'Serving'] : STATES[state];
  const detail = cause ? words(cause.reason) : keys > 1 && `${keys_ready} of ${keys} keys`;
  return h(
    `div.target.${tone}`,
    h('p.name', h('span', id), drillTag(drill !== null)),
    h('p.note', h('span.state', label), detail && ` · ${detail}`),
  );
}

export function keys({ providers }: Snapshot, now: number): Element {
  const rows = providers.map((provider) =>
    h(
      'li.labelled',
      h('h3', provider.name, provider.queued > 0 && tag('warn', `${number(provider.queued)} queued`)),
      h(
        'ul.keys',
        provider.keys.map((one) => key(provider, one, now)),
      ),
    ),
  );
  return section('keys', 'Keys', h('span.note', 'by fingerprint'), h('ul.card.rows', rows));
}

function key({ name }: ProviderStatus, { fingerprint, rests }: KeyStatus, now: number): Element {
  const label = h('code', fingerprint === 'none' ? 'keyless' : fingerprint);
  if (rests.length === 0) return h('li.ok', label, h('span.note', 'ready'));
  const lines = rests.map((cooldown) =>
    h(
      'p',
      causeTags(cooldown, 'warn'),
      h('span.note', `${span(Date.parse(cooldown.until) - now)} left, for ${cooldown.model ?? 'all models'}`),
    ),
  );
  const path = `/status/wake?${new URLSearchParams({ provider: name, key: fingerprint })}`;
  return h('li.warn.cooldown', label, h('div', lines), actionButton('Clear', path));
}

export function panels({ panels }: Snapshot): Child {
  const cards = panels.map(({ title, rows }) =>
    section(`panel-${title}`, title, null, h('dl.card.panel', rows.map(panelRow))),
  );
  return cards.length > 0 && h('div', { id: 'panels' }, cards);
}

function panelRow({ label, value, level, share }: Snapshot['panels'][number]['rows'][number]): Element {
  const width = `${100 * Math.min(1, Math.max(0, share || 0))}%`;
  return h(
    `div.${level ?? 'plain'}`,
    h('dt', label),
    h('dd', value),
    share !== undefined &&
      h('dd.share', svg('svg.bar', { 'aria-hidden': 'true' }, svg('rect', { width, height: '100%' }))),
  );
}
