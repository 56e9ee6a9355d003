// The page is redrawn every second, and what is being read or aimed at must not slide away.

// On a touch screen, whatever was last tapped counts as hovered.
const canHover = matchMedia('(hover: hover)');

/**
 * Whether the keyboard's focus is inside `selector`. A click also leaves focus behind, but that is not
 * `:focus-visible`.
 */
export const hasKeyboard = (selector: string): boolean =>
  document.querySelector(':focus-visible')?.closest(selector) != null;

export const isInUse = (selector: string): boolean =>
  hasKeyboard(selector) || (canHover.matches && document.querySelector(`${selector}:hover`) !== null);

/** Makes a change, and scrolls by as much as it moved the row in use. */
export function keepingPlace(change: () => void): void {
  const hovered = canHover.matches ? document.querySelector('main .rows > :hover') : null;
  const row = document.querySelector('main :focus-visible') ?? hovered;
  const before = row?.getBoundingClientRect();
  change();
  if (!row?.isConnected || !before || before.bottom < 0 || before.top > innerHeight) return;
  scrollBy(0, row.getBoundingClientRect().top - before.top);
}
