import type { Snapshot } from '../shape.js';
import { act } from './actions.js';
import { ApiError, adminKey, ask } from './api.js';
import { element, h, patch } from './dom.js';
import { span, timeOfDay } from './format.js';
import { drills, lostPauses, maintenance, noteLostPauses } from './notices.js';
import { overview } from './overview.js';
import { panels } from './panels.js';
import { problems } from './problems.js';
import { providers } from './providers.js';
import { requests } from './requests.js';
import { routes } from './routes.js';
import { clearSearch } from './search.js';
import { keepingFocus } from './steady.js';
import { type Filter, view } from './view.js';
import { waiting } from './waiting.js';

// A tab in the background still asks, so that its title stays true.
const REFRESH_MS = { shown: 1000, hidden: 5000 };

const board = element('board');
const signIn = element<HTMLFormElement>('sign-in');
const keyField = element<HTMLInputElement>('admin-key');

let snapshot: Snapshot | undefined;
let latestRefresh = 0;
let nextRefresh: number | undefined;
let isActing = false;

function draw(): void {
  if (!snapshot) return patch(board, []);
  const { version, config_hash, started_at } = snapshot;
  // The proxy's clock, since the operator's may be wrong.
  const now = Date.parse(snapshot.now);
  const parts = [
    drills(snapshot),
    lostPauses(),
    overview(snapshot),
    problems(snapshot, now),
    waiting(snapshot),
    maintenance(snapshot, now),
    routes(snapshot, now),
    requests(snapshot, now),
    providers(snapshot, now),
    panels(snapshot),
    h(
      'footer.note',
      h('p', `Understudy ${version} · config `, h('code', config_hash)),
      h(
        'p',
        `This replica has run for ${span(now - Date.parse(started_at))}, and counts its own requests only.`,
      ),
    ),
  ];
  // Each part has a place of its own, so that one that comes or goes disturbs no other.
  const places = parts.map((part) => h('div.place', { tabindex: -1 }, part));
  keepingFocus(() => patch(board, places));
}

function show(connection: 'live' | 'lost' | 'locked', title: string, notice = ''): void {
  document.body.dataset.connection = connection;
  document.title = `${title} · Understudy`;
  element('connection').textContent = { live: 'Live', lost: 'Not connected', locked: 'Locked' }[connection];
  if (element('notice').textContent !== notice) element('notice').textContent = notice;
  document.body.classList.toggle('blank', !snapshot);
  element('sign-out').hidden = connection === 'locked' || adminKey.get() === null;
  // The page is not redrawn while a button is held down, or the release might land on a different one.
  if (!snapshot || !board.querySelector('button:active, summary:active')) draw();
}

async function refresh(): Promise<void> {
  clearTimeout(nextRefresh);
  const turn = ++latestRefresh;
  const result = await ask<Snapshot>('GET', '/status.json').catch((error: Error) => error);
  if (turn !== latestRefresh) return;
  if (result instanceof ApiError && result.code === 'invalid_admin_key') return askForKey();
  signIn.hidden = true;
  nextRefresh = setTimeout(refresh, REFRESH_MS[document.hidden ? 'hidden' : 'shown']);
  if (result instanceof ApiError) {
    snapshot = undefined;
    show('lost', 'No status', result.message);
  } else if (result instanceof Error) {
    const since = snapshot ? ` What you see is from ${timeOfDay(snapshot.now)}.` : '';
    show('lost', 'Not connected', result.message + since);
  } else {
    snapshot = result;
    noteLostPauses(snapshot);
    show('live', snapshot.summary);
  }
}

function askForKey(): void {
  element('wrong-key').hidden = adminKey.get() === null;
  adminKey.forget();
  snapshot = undefined;
  clearSearch();
  signIn.hidden = false;
  show('locked', 'Sign in');
  keyField.focus();
}

async function press(path: string): Promise<void> {
  isActing = true;
  if (snapshot) await act(path, snapshot);
  await refresh();
  isActing = false;
}

board.addEventListener('click', ({ target, detail: clicks }) => {
  const button = (target as Element).closest('button');
  if (!button) return;
  const { action, filter, fold } = button.dataset;
  // The second click of a double one would land on whatever the first has put there.
  if (action && clicks < 2 && !isActing && button.ariaDisabled !== 'true') press(action);
  if (fold && !view.unfolded.delete(fold)) view.unfolded.add(fold);
  if (filter) {
    view.filter = filter as Filter;
    for (const row of board.querySelectorAll('details')) row.open = false;
  }
  draw();
});
board.addEventListener('input', ({ target }) => {
  view.routeQuery = (target as HTMLInputElement).value;
  draw();
});
board.addEventListener('toggle', draw, { capture: true });

signIn.addEventListener('submit', (event) => {
  event.preventDefault();
  adminKey.set(keyField.value.trim());
  signIn.reset();
  refresh();
});
element('sign-out').addEventListener('click', () => {
  adminKey.forget();
  refresh();
});
document.addEventListener('visibilitychange', () => document.hidden || refresh());

refresh();
