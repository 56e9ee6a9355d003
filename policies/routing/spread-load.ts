import { type Selector, scatter } from '../../src/core/index.js';

/** Orders the members of each weighted group. A session always draws the same order. */
export const spreadLoad: Selector = {
  order({ targets, call, requestRandom }) {
    const seed = call.session ?? String(requestRandom);
    // Of exponential draws with these rates, each is the smallest in proportion to its weight.
    const draws = targets.map((target, index) => {
      return { target, draw: -Math.log(1 - scatter(`${seed} ${index} ${target.id}`)) / target.weight };
    });
    return draws
      .sort((a, b) => a.target.priority - b.target.priority || a.draw - b.draw)
      .map(({ target }) => target);
  },
};
