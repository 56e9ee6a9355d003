// How to read the account of health. Nothing here touches the DOM, so the proxy and its commands use it too.
import type { RouteStatus, TargetStatus } from '../shape.js';

export const isInMaintenance = ({ state }: TargetStatus): boolean =>
  state === 'paused' || state === 'disabled';

/** Whether something is known to be wrong with a target now. Maintenance is no fault. */
export const hasFault = (target: TargetStatus): boolean =>
  target.state !== 'ready' && target.state !== 'untested' && !isInMaintenance(target);

/** Whether a target may be expected to answer. One whose last attempts failed is not, however long ago that was. */
export const isAble = ({ state, cause }: TargetStatus): boolean =>
  state === 'ready' || state === 'degraded' || (state === 'untested' && !cause);

/** A route's targets in order, with each pattern replaced by the models that callers have named through it. */
export function modelsOn({ targets, passed_through }: RouteStatus): TargetStatus[] {
  if (targets.length === 0) return passed_through;
  return targets.flatMap((target) => {
    const models = passed_through.filter(({ via }) => via === target.id);
    return models.length > 0 && target.id.includes('*') ? models : [target, ...models];
  });
}

/** The targets that could take the requests of the config's target with this id. */
export const alternativesTo = (route: RouteStatus, id: string): TargetStatus[] =>
  modelsOn(route).filter((other) => (other.via ?? other.id) !== id && isAble(other));

/** The first of them with nothing known against it. */
export const nextInLine = (route: RouteStatus, id: string): TargetStatus | undefined =>
  alternativesTo(route, id).find(({ state, cannot_take }) => state !== 'degraded' && !cannot_take);
