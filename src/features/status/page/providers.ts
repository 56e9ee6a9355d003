import type { KeyStatus, ProviderStatus, Snapshot } from '../shape.js';
import { type Child, h } from './dom.js';
import { counted, number, span } from './format.js';
import { pauseButton } from './notices.js';
import { actionButton, causeTags, fold, section, tag } from './parts.js';

const MAX_UNFOLDED = 4;

export function providers({ providers, maintenance }: Snapshot, now: number): Element {
  const rows = providers.map((provider) => {
    const { name, queued, keys } = provider;
    const out = maintenance.findLast(({ id }) => id === name)?.state;
    const draw = (some: KeyStatus[]) => some.map((one) => key(provider, one, now));
    const rest = keys.slice(MAX_UNFOLDED);
    const onCooldown = rest.filter(({ state }) => state === 'cooldown').length;
    const label = `${counted(rest.length, 'more key')}${onCooldown > 0 ? `, ${onCooldown} in cooldown` : ''}`;
    return h(
      'li.labelled.provider',
      { 'data-id': name },
      h('h3', name, out && tag('quiet', out), queued > 0 && tag('warn', `${number(queued)} queued`)),
      h(
        'ul.keys',
        draw(keys.slice(0, MAX_UNFOLDED)),
        rest.length > 0 && fold(`keys ${name}`, label, () => draw(rest)),
      ),
      out !== 'disabled' && pauseButton('provider', name, out === 'paused'),
    );
  });
  const note = h('span.note', "keys are in the config's order");
  return section('keys', 'Providers', note, h('ul.card.rows', rows));
}

function key({ name }: ProviderStatus, one: KeyStatus, now: number): Element {
  const { fingerprint, state, calls, last_success_at, rests, refusal } = one;
  const words = { none: 'no key', caller: "the caller's own" }[fingerprint];
  const lastSuccess = last_success_at
    ? `last success ${span(now - Date.parse(last_success_at))} ago`
    : 'no success';
  const lines: Child = rests.map((cooldown) =>
    h(
      'p.name',
      causeTags(cooldown, 'warn'),
      h(
        'span.note',
        `${span(Date.parse(cooldown.until) - now)} left, for ${cooldown.model ?? 'all models'}${cooldown.only_for ? ` and one ${cooldown.only_for}` : ''}`,
      ),
    ),
  );
  const since = state === 'failing' ? 'at its idle probe' : 'not tried since';
  const path = `/status/wake?${new URLSearchParams({ provider: name, key: fingerprint })}`;
  return h(
    `li.key.${{ ready: 'ok', untested: 'quiet', cooldown: 'warn', failing: 'warn' }[state]}`,
    { 'data-id': fingerprint, tabindex: -1 },
    h('span.which', words ?? [`${one.number} of ${one.of} `, h('code.note', fingerprint)]),
    h(
      'span.note.use',
      calls > 0 || last_success_at ? `${counted(calls, 'attempt')}, ${lastSuccess}` : 'untested',
    ),
    h(
      'div',
      lines,
      refusal && rests.length === 0 && h('p.name', causeTags(refusal, 'warn'), h('span.note', since)),
    ),
    rests.length > 0 && actionButton('Clear', path, { 'aria-label': `Clear key ${one.number} of ${name}` }),
  );
}
