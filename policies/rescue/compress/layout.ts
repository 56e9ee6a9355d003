import type { Budget } from './budget.js';
import { fairCap } from './clip.js';
import { type History, indexesOf, type Step, sum } from './history.js';
import { FRAME_TOKENS, GAP_TOKENS, type Prefix } from './prefix.js';

const MIN_CLIP = 60;
/**
 * The share of the free room that may go to the last step's clipped results, or to the steps since the
 * user's latest message.
 */
const LATEST_SHARE = 0.7;

/** What stays of a history, before any digest is written. */
export interface Layout extends Pick<Prefix, 'cut' | 'kept' | 'clips'> {
  /** The tokens that are left for a digest. */
  readonly room: number;
}

/** The tokens that a digest should get, of those that are free. The newest turns get the rest. */
export type Share = (free: number) => number;

/**
 * Chooses which turns stay, which are clipped and which give way to a digest. Undefined if those that must
 * stay do not fit.
 */
export function layOut(history: History, budget: Budget, share: Share): Layout | undefined {
  const { turns, sizes, steps, pins, toolTokens } = history;
  const sizeOf = (index: number) => sizes[index] as number;
  const canClip = (index: number) => turns[index]?.role === 'tool' && !pins.has(index);
  const required = indexesOf(steps.filter((step) => step.required));
  const optional = indexesOf(steps.filter((step) => !step.required));
  const gaps = steps.filter((step, place) => step.required && steps[place - 1]?.required === false).length;
  const frame = gaps === 0 ? 0 : FRAME_TOKENS + (gaps - 1) * GAP_TOKENS;
  const whole = toolTokens + frame + sum(required.map(sizeOf));
  const squeezed = whole > budget.limit ? required.filter(canClip) : [];
  const oversized = optional.filter((index) => canClip(index) && sizeOf(index) > budget.goal / 2);
  const clipsOf = (indexes: number[], cap: number) =>
    indexes.filter((index) => sizeOf(index) > cap).map((index) => [index, cap] as const);

  // Where a few huge tool results are the whole trouble, nothing else need change.
  const huge = [...oversized, ...squeezed];
  const others = toolTokens + sum(sizes) - sum(huge.map(sizeOf));
  const cap = fairCap(huge.map(sizeOf), budget.goal - others);
  if (huge.length > 0 && cap >= Math.max(MIN_CLIP, budget.goal / 5)) {
    return { cut: 0, kept: [], clips: clipsOf(huge, cap), room: 0 };
  }

  const fixed = whole - sum(squeezed.map(sizeOf));
  const forResults = (budget.goal - fixed) * (optional.length > 0 ? LATEST_SHARE : 1);
  const squeezedCap = Math.max(MIN_CLIP, fairCap(squeezed.map(sizeOf), forResults));
  const least = fixed + sum(squeezed.map((index) => Math.min(sizeOf(index), squeezedCap)));
  if (least > budget.ceiling) return undefined;

  // If the turns that must stay nearly fill the goal, the other turns still get a third of the room that is
  // left above them.
  const free = Math.max(0, budget.goal - least, (Math.min(budget.limit, budget.goal * 1.2) - least) / 3);
  const recent = free - share(free);
  const oversizedCap = Math.max(MIN_CLIP, Math.floor(recent / 2));
  const caps = new Map([...clipsOf(squeezed, squeezedCap), ...clipsOf(oversized, oversizedCap)]);
  const cost = (step: Step) => sum(indexesOf([step]).map((index) => caps.get(index) ?? sizeOf(index)));
  const latestTurn = sum(steps.filter((step) => !step.required && step.start > history.asked).map(cost));
  const allowed = latestTurn <= free * LATEST_SHARE ? Math.max(recent, latestTurn) : recent;

  let cut = turns.length;
  let used = 0;
  for (const step of steps.toReversed()) {
    const more = step.required ? 0 : cost(step);
    if (used + more > allowed) break;
    used += more;
    cut = step.start;
  }
  const kept = required.filter((index) => index < cut);
  const mustStay = new Set(kept);
  const clips = [...caps].filter(([index]) => index >= cut || mustStay.has(index));
  return { cut, kept, clips, room: free - used };
}
