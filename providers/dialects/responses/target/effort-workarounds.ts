import { objectOr, type Workaround } from '../../../../src/core/index.js';
import { NEAREST_EFFORTS } from '../../common/efforts.js';
import { complaintOf } from '../../common/refusals.js';

/** These come before the workaround that drops the effort, which would leave the model to think its default amount. */
export const EFFORT_WORKAROUNDS: readonly Workaround[] = NEAREST_EFFORTS.map(([effort, nearest]) => ({
  name: `responses-no-effort-${effort}`,
  isLasting: true,
  answers: (failure) => /reasoning.effort/.test(complaintOf(failure)),
  apply(body) {
    const reasoning = objectOr(body.get('reasoning'));
    return reasoning.effort === effort
      ? body.with({ reasoning: { ...reasoning, effort: nearest } })
      : undefined;
  },
}));
