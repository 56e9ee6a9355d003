import { dialectOf, type Selector } from '../../src/core/index.js';

/** Puts first the targets that can do all that the request asks, where the others can do only most of it. */
export const preferAble: Selector = {
  order({ call, body, targets }) {
    const isPreferred = dialectOf(call.endpoint).prefers?.(body);
    return (
      isPreferred && [...targets.filter(isPreferred), ...targets.filter((target) => !isPreferred(target))]
    );
  },
};
