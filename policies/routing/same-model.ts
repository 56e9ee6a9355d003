import type { Selector, Target } from '../../src/core/index.js';

/** Different models' vectors, or their moderation scores, cannot be compared, so a fallback would do harm silently. */
export const sameModel: Selector = {
  hold({ call }, target) {
    const primary = call.route.targets[0] as Target;
    const names = namesOf(primary);
    if (namesOf(target).some((name) => names.includes(name))) return undefined;
    return {
      kind: 'out',
      reason: 'unsupported',
      lacks: `the place of ${primary.model} (see equivalent_to)`,
    };
  },
};

function namesOf({ id, model, equivalentTo }: Target): string[] {
  return equivalentTo === undefined ? [id, model] : [id, model, equivalentTo];
}
