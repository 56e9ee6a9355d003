import type { Config, Provider, Reach } from '../../core/index.js';
import type { State } from '../../state/state.js';
import { iso } from '../status/text.js';
import { type Activity, NEVER } from './activity.js';
import type { TargetStatus } from './shape.js';

/** All that one account of health is made from. */
export interface Moment {
  readonly config: Config;
  readonly state: State;
  readonly activity: Activity;
  /** When each target last answered on any route, by its id. */
  readonly answerTimes: ReadonlyMap<string, number>;
  readonly now: number;
}

export const isoOrNull = (time: number): string | null => (time > NEVER ? iso(time) : null);

/** Whom a verdict holds back, if not everyone. For a key's cooldown, pass its provider too. */
export function onlyFor({ onlyCaller, onlyRequest }: Reach, provider?: Provider): TargetStatus['only_for'] {
  if (onlyRequest) return 'request';
  return onlyCaller || provider?.usesCallersKey ? 'caller' : null;
}
