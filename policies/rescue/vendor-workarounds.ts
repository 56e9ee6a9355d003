import {
  again,
  attemptsOn,
  type Editor,
  type Learner,
  learn,
  lessonOf,
  type Recovery,
} from '../../src/core/index.js';

/** For each target in a leg: a strict server names one fault at a time. */
const MAX_RETRIES = 5;

/** Retries with a dialect's own way round a refusal that it knows, and remembers those that will be needed again. */
export const vendorWorkarounds: Editor & Recovery & Learner = {
  onFailure(context, attempt, failure) {
    const { target, workarounds: applied } = attempt;
    const known = context.dialects[attempt.dialect].workarounds;
    const answers = known.filter(
      (workaround) => !applied.includes(workaround.name) && workaround.answers(failure),
    );
    if (answers.length === 0 || attemptsOn(context, target).filter(({ free }) => free).length >= MAX_RETRIES)
      return undefined;
    const written = attempt.written();
    const chosen = answers.find((workaround) => workaround.apply(written, target));
    return chosen && again(attempt, { workarounds: [...applied, chosen.name] });
  },

  edit(context, target) {
    const last = attemptsOn(context, target).at(-1);
    if (last) return { kind: 'revision', workarounds: last.workarounds };
    const learned = lessonOf(context, target, 'workarounds');
    if (!learned) return undefined;
    // A later editor may choose the dialect, which then applies those of the names that are its own.
    const workarounds = learned.map((name) => name.slice(name.indexOf(':') + 1));
    return { kind: 'revision', workarounds };
  },

  committed(context, { target, dialect, workarounds }) {
    if (workarounds.length === 0) return undefined;
    const learned = lessonOf(context, target, 'workarounds') ?? [];
    const news = context.dialects[dialect].workarounds
      .filter(({ name, isLasting }) => isLasting && workarounds.includes(name))
      .map(({ name }) => `${dialect}:${name}`)
      .filter((name) => !learned.includes(name));
    return news.length > 0 ? learn(context, target, 'workarounds', [...learned, ...news]) : undefined;
  },
};
