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

/**
 * Makes a change that may remove the focused button. The focus then goes to another button for the same thing, such
 * as Pause after Resume, or else to the nearest part of the page that is left.
 */
export function keepingFocus(change: () => void): void {
  const focused = document.activeElement as HTMLElement | null;
  const around: HTMLElement[] = [];
  for (let part = focused?.parentElement; part; part = part.parentElement) around.push(part);
  change();
  if (!focused || focused.isConnected) return;
  const { subject } = focused.dataset;
  const twin = [...document.querySelectorAll<HTMLElement>('[data-subject]')].find(
    ({ dataset }) => dataset.subject === subject,
  );
  const next = twin ?? around.find((part) => part.isConnected && part.hasAttribute('tabindex'));
  next?.focus({ preventScroll: true });
}
