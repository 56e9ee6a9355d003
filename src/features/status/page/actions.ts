import type { Done, RouteStatus, Snapshot } from '../shape.js';
import { ask } from './api.js';
import { element } from './dom.js';
import { counted } from './format.js';
import { isAble, modelsOn } from './reading.js';

const TOAST_MS = { plain: 4000, withNote: 12_000 };
const DONE: Record<string, string> = {
  '/status/wake': 'The cooldown is cleared. The next request will show whether the key works.',
  '/status/reset': 'Reset. The next requests will show whether it has recovered.',
  '/status/pause': 'Paused. Requests under way will finish.',
  '/status/resume': 'Its pause has ended.',
};

let toastEnds: number | undefined;

export async function act(path: string, { routes }: Snapshot): Promise<void> {
  const { pathname, searchParams } = new URL(path, location.href);
  if (pathname === '/status/pause' && !mayPause(searchParams, routes)) return;
  const [text, note] = await ask<Done>('POST', path).then(
    ({ note }) => [DONE[pathname] ?? 'Done.', note],
    (error: Error) => ['That did not work.', error.message],
  );
  element('toast').textContent = note ? `${text} ${note}` : (text as string);
  clearTimeout(toastEnds);
  toastEnds = setTimeout(() => element('toast').replaceChildren(), note ? TOAST_MS.withNote : TOAST_MS.plain);
}

/** Asks first if a pause would take the last working target from any route. */
function mayPause(query: URLSearchParams, routes: readonly RouteStatus[]): boolean {
  const name = query.get('provider') ?? query.get('target');
  const stranded = routes.filter((route) => {
    const working = route.targets.length > 0 ? modelsOn(route).filter(isAble) : [];
    return working.length > 0 && working.every(({ id, provider }) => id === name || provider === name);
  });
  if (stranded.length === 0) return true;
  const where = stranded.length > 1 ? counted(stranded.length, 'route') : `route ${stranded[0]?.name}`;
  return confirm(
    `Pausing ${name} leaves ${where} with no working target, so requests there will fail. Pause it?`,
  );
}
