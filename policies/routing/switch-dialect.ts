import {
  again,
  attemptsOn,
  dialectFor,
  type Editor,
  type Learner,
  lackIn,
  learn,
  mayAskIn,
  type Recovery,
} from '../../src/core/index.js';

/** Asks a model in the dialect that its refusal names, and remembers it if that works. */
export const switchDialect: Editor & Recovery & Learner = {
  onFailure(context, attempt, failure) {
    const { dialects, call } = context;
    const { target, body } = attempt;
    const dialect = dialects[attempt.dialect].redirect?.(failure);
    if (!dialect || !mayAskIn(context, target, dialect)) return undefined;
    if (attemptsOn(context, target).some((earlier) => earlier.dialect === dialect)) return undefined;
    return lackIn(dialects[dialect], call.endpoint, body, target)
      ? undefined
      : again(attempt, { dialect, workarounds: [] });
  },

  edit(context, target) {
    const [first, ...later] = attemptsOn(context, target);
    const dialect = later.at(-1)?.dialect;
    return dialect && dialect !== first?.dialect ? { kind: 'revision', dialect } : undefined;
  },

  committed(context, { target, dialect, join, plain }) {
    // A prefill has a dialect of its own, which no refusal taught. The plain form keeps its own lesson.
    if (join?.way === 'prefill' || plain?.applied.includes('api')) return undefined;
    if (context.attempts.length === 1 || dialect === dialectFor(context, target)?.name) return undefined;
    return learn(context, target, 'dialect', dialect);
  },
};
