import type { RouteStatus } from '../shape.js';
import { ask } from './api.js';
import { element } from './dom.js';
import { counted } from './format.js';

const TOAST_MS = 4000;
const DONE: Record<string, string> = {
  '/status/wake': 'The cooldown is cleared. The next call will show whether the key works.',
  '/status/reset': 'Reset. The next calls will show whether it has recovered.',
  '/status/pause': 'Paused. Calls under way will finish.',
  '/status/resume': 'Resumed.',
};

let toastEnds: number | undefined;

export async function act(path: string, routes: readonly RouteStatus[]): Promise<void> {
  const { pathname, searchParams } = new URL(path, location.href);
  if (pathname === '/status/pause' && !mayPause(searchParams, routes)) return;
  element('toast').textContent = await ask('POST', path).then(
    () => DONE[pathname] ?? 'Done.',
    (error: Error) => `That did not work. ${error.message}`,
  );
  clearTimeout(toastEnds);
  toastEnds = setTimeout(() => element('toast').replaceChildren(), TOAST_MS);
}

/** Asks first if a pause would take the last working target from any route. */
function mayPause(query: URLSearchParams, routes: readonly RouteStatus[]): boolean {
  const name = query.get('provider') ?? query.get('target');
  const stranded = routes.filter(({ targets }) => {
    const working = targets.filter(({ state }) => ['ready', 'untested', 'degraded'].includes(state));
    return working.length > 0 && working.every(({ id, provider }) => id === name || provider === name);
  });
  if (stranded.length === 0) return true;
  const where = stranded.length > 1 ? counted(stranded.length, 'route') : `route ${stranded[0]?.name}`;
  return confirm(
    `Pausing ${name} leaves ${where} with no working target, so requests there will fail. Pause it?`,
  );
}
