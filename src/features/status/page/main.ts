import type { RequestHistory, Snapshot } from '../shape.js';
import { ApiError, adminKey, ask } from './api.js';
import { h, patch } from './dom.js';
import { span, timeOfDay } from './format.js';
import { drills, overview, problems } from './overview.js';
import { type Filter, requests } from './requests.js';
import { keys, panels, routes } from './routes.js';

const REFRESH_MS = 1000;
const TOAST_MS = 4000;

const element = <T extends HTMLElement>(id: string) => document.getElementById(id) as T;
const board = element('board');
const signIn = element<HTMLFormElement>('sign-in');
const keyField = element<HTMLInputElement>('admin-key');

let snapshot: Snapshot | undefined;
let listed: readonly RequestHistory[] = [];
let filter: Filter = 'all';
let latestRefresh = 0;
let nextRefresh: number | undefined;
let toastEnds: number | undefined;

function draw(): void {
  if (!snapshot) return patch(board, []);
  // The proxy's clock, since the operator's may be wrong.
  const now = Date.parse(snapshot.now);
  // A row that is being read must not slide away.
  const isHeld = board.querySelector('details[open]') !== null;
  if (!isHeld) listed = snapshot.requests;
  const parts = [
    drills(snapshot),
    overview(snapshot),
    problems(snapshot, now),
    routes(snapshot),
    keys(snapshot, now),
    requests(listed, filter, isHeld),
    panels(snapshot),
    h(
      'footer.note',
      `This process has run for ${span(now - Date.parse(snapshot.started_at))}, and counts its own requests only.`,
    ),
  ];
  // Each part has a place of its own, so that one that comes or goes disturbs no other.
  patch(
    board,
    parts.map((part) => h('div', part)),
  );
}

function show(connection: 'live' | 'lost' | 'locked', title: string, notice = ''): void {
  document.body.dataset.connection = connection;
  document.title = `${title} · Understudy`;
  element('connection').textContent = { live: 'Live', lost: 'Not connected', locked: 'Locked' }[connection];
  if (element('notice').textContent !== notice) element('notice').textContent = notice;
  element('sign-out').hidden = connection === 'locked' || adminKey.get() === null;
  draw();
}

async function refresh(): Promise<void> {
  clearTimeout(nextRefresh);
  const turn = ++latestRefresh;
  const result = await ask<Snapshot>('GET', '/status.json').catch((error: Error) => error);
  if (turn !== latestRefresh) return;
  if (result instanceof ApiError && result.code === 'invalid_admin_key') return askForKey();
  signIn.hidden = true;
  if (!document.hidden) nextRefresh = setTimeout(refresh, REFRESH_MS);
  if (result instanceof ApiError) {
    snapshot = undefined;
    show('lost', 'No status', result.message);
  } else if (result instanceof Error) {
    const since = snapshot ? ` What you see is from ${timeOfDay(snapshot.now)}.` : '';
    show('lost', 'Not connected', `The proxy does not answer.${since}`);
  } else {
    snapshot = result;
    show('live', snapshot.summary);
  }
}

function askForKey(): void {
  element('wrong-key').hidden = adminKey.get() === null;
  adminKey.forget();
  snapshot = undefined;
  signIn.hidden = false;
  show('locked', 'Sign in');
  keyField.focus();
}

async function act(path: string): Promise<void> {
  const done = path.startsWith('/status/wake') ? 'The cooldown is cleared.' : 'The breaker is closed.';
  element('toast').textContent = await ask('POST', path).then(
    () => done,
    (error: Error) => `That did not work: ${error.message}`,
  );
  clearTimeout(toastEnds);
  toastEnds = setTimeout(() => element('toast').replaceChildren(), TOAST_MS);
  await refresh();
}

board.addEventListener('click', ({ target }) => {
  const { action, filter: chosen } = (target as Element).closest('button')?.dataset ?? {};
  if (action) act(action);
  if (!chosen) return;
  filter = chosen as Filter;
  for (const row of board.querySelectorAll('details')) row.open = false;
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
