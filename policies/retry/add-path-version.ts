import {
  again,
  type Learner,
  learn,
  lessonOf,
  mayLackVersion,
  type Recovery,
  VERSIONED_PATH,
} from '../../src/core/index.js';

/** A `base_url` with no version is asked as it is written. If the path is not there, the version is added and remembered. */
export const addPathVersion: Recovery & Learner = {
  onFailure(_context, attempt, { status, message }) {
    const { target, workarounds } = attempt;
    const isWrongPath = (status === 404 || status === 405) && !namesModel(message, target.model);
    if (!isWrongPath || !mayLackVersion(target.provider) || workarounds.includes(VERSIONED_PATH))
      return undefined;
    return again(attempt, { workarounds: [...workarounds, VERSIONED_PATH] });
  },

  // `vendorWorkarounds` applies what has been learned.
  committed(context, { target, dialect, workarounds }) {
    if (!workarounds.includes(VERSIONED_PATH)) return undefined;
    const learned = lessonOf(context, target, 'workarounds') ?? [];
    const name = `${dialect}:${VERSIONED_PATH}`;
    return learned.includes(name) ? undefined : learn(context, target, 'workarounds', [...learned, name]);
  },
};

/** As a model, and not as a part of the path that was asked for. */
const namesModel = (message: string, model: string) =>
  /\bmodel\b/i.test(message) && message.includes(model) && !message.includes(`/${model}`);
