import {
  type Attempt,
  again,
  attemptsOn,
  BadRequest,
  type Body,
  type Editor,
  type Failure,
  hasRetryBudget,
  isMistake,
  type Learner,
  learn,
  lessonOf,
  type Narrowing,
  type Options,
  type PolicyContext,
  promptOf,
  type Recovery,
  type Simplification,
  stringify,
} from '../../../src/core/index.js';
import { Forms, type PlainRevision } from './form.js';
import { afterRefusal, afterSuccess, allOf, except, inOrder } from './narrowing.js';

/** For each target in a leg. A refusal costs no tokens, but each keeps the caller waiting for a round trip. */
const MAX_TRIALS = 3;
const MAX_ATTEMPTS = 6;
/** No last resort is tried once this many attempts have been simplified. */
const MAX_BEFORE_LAST_RESORT = 3;

/**
 * Asks again in the plain form after a refusal that nothing else mends. Later requests then put its simplifications
 * back, by halves, until only those that the target needs are left.
 */
export const plainForm: Editor & Recovery & Learner = {
  edit(context, target, body) {
    const last = attemptsOn(context, target).at(-1);
    if (last?.plain) {
      const same = new Forms(context, target, body).revisionOf(last.plain);
      return { kind: 'revision', ...same, dialect: last.dialect };
    }
    const known = lessonOf(context, target, 'plainForm');
    if (!known || allOf(known).length === 0) return undefined;
    const revision = unlessNonsense(() => new Forms(context, target, body).revision(known, true));
    return revision && { kind: 'revision', ...revision };
  },

  onFailure(context, attempt, failure) {
    const { status, injected, isModelsOwn } = failure;
    if (status === undefined || injected || isModelsOwn || attempt.committedAt !== undefined)
      return undefined;
    if (simplifiedOn(context, attempt).length >= MAX_ATTEMPTS) return undefined;
    const forms = new Forms(context, attempt.target, attempt.body);
    const revision = unlessNonsense(
      () =>
        afterTrial(context, forms, attempt, failure) ??
        asItsWordsSay(context, forms, attempt, failure) ??
        inPlainForm(context, forms, attempt, failure),
    );
    return revision && again(attempt, revision);
  },

  // Only an answer shows that the refusals before it were of the form, and not of the request.
  committed(context, { target, plain }) {
    if (!plain) return undefined;
    const known = afterSuccess(plain.known, plain.trial);
    const isNews = stringify(known) !== stringify(lessonOf(context, target, 'plainForm'));
    return isNews ? learn(context, target, 'plainForm', known) : undefined;
  },
};

type Next = (
  context: PolicyContext,
  forms: Forms,
  attempt: Attempt,
  failure: Failure,
) => PlainRevision | undefined;

const simplifiedOn = (context: PolicyContext, { target }: Attempt) =>
  attemptsOn(context, target).filter(({ plain }) => plain);

const isRefusal = ({ reason }: Failure) => reason === 'bad_request' || reason === 'unsupported_parameter';

/** A chat template that throws is reported as the server's own error. */
const mayBeRefusal = ({ reason, status }: Failure) => reason === 'server_error' && status === 500;

const lacksApi = ({ reason }: Failure) => reason === 'model_not_found';

const afterTrial: Next = (context, forms, attempt, failure) => {
  const { plain } = attempt;
  if (!plain || plain.trial.length === 0) return undefined;
  const isAsBefore = failure.status === plain.known.status && mayBeRefusal(failure);
  if (!isRefusal(failure) && !isAsBefore && !(lacksApi(failure) && plain.trial.includes('api')))
    return undefined;
  return forms.revision(
    afterRefusal(plain.known, plain.trial),
    simplifiedOn(context, attempt).length < MAX_TRIALS,
  );
};

const asItsWordsSay: Next = (context, forms, attempt, failure) => {
  const named = (context.dialects[attempt.dialect].plain?.refusals ?? []).filter(([says]) => says(failure));
  if (named.length === 0) return undefined;
  const known = attempt.plain?.known ?? nothingKnown(failure);
  const available = except(forms.available(), allOf(known));
  for (const [, ...names] of named) {
    const news = names.filter((name) => available.includes(name));
    const revision = news.length > 0 && forms.revision({ ...known, needed: [...known.needed, ...news] });
    if (revision && changes(revision, attempt)) return revision;
  }
  return undefined;
};

const inPlainForm: Next = (context, forms, attempt, failure) => {
  if (!isWorthAsking(context, forms, attempt, failure)) return undefined;
  const applied = attempt.plain?.applied ?? [];
  // What this request's trials seemed to show is void, since the form that they fell back on was refused too.
  const { needed, status } = lessonOf(context, attempt.target, 'plainForm') ?? nothingKnown(failure);
  const available = forms.available();
  const withAll = (names: readonly Simplification[]) => {
    const kept = lacksApi(failure) ? except(applied, ['api']) : applied;
    const rest = inOrder(except([...kept, ...names], needed));
    // A server's error may have been chance, so the first trial after one puts everything back.
    const lists = isRefusal(failure) ? { suspects: rest, untested: [] } : { suspects: [], untested: rest };
    const revision = forms.revision({ needed, ...lists, status: mayBeRefusal(failure) ? 500 : status });
    return revision && changes(revision, attempt) ? revision : undefined;
  };
  const usual = except(available, forms.lastResorts);
  // A server's error may have been chance, and instructions weigh less as a user's words, so they keep their role at first.
  if (!isRefusal(failure)) return withAll(except(usual, ['system_role'])) ?? withAll(usual);
  const hasLastResort = simplifiedOn(context, attempt).length < MAX_BEFORE_LAST_RESORT;
  return withAll(usual) ?? (hasLastResort ? withAll(available) : undefined);
};

const nothingKnown = ({ status = 400 }: Failure): Narrowing => ({
  needed: [],
  suspects: [],
  untested: [],
  status,
});

function isWorthAsking(context: PolicyContext, forms: Forms, attempt: Attempt, failure: Failure): boolean {
  const { target, plain, body } = attempt;
  const { call, targets, state, now } = context;
  // The caller wrote the request for this very target, so the refusal is the caller's to see.
  if (target.priority === 0 && target === targets[0] && forms.isRelayed) return false;
  if (lacksApi(failure)) return plain ? plain.applied.includes('api') : forms.hasBasicApi;
  if (mayBeRefusal(failure)) {
    const tried = attemptsOn(context, target);
    const isSteady =
      tried.length >= call.route.retry.attempts && tried.every((each) => each.failure?.status === 500);
    if (!isSteady || !hasRetryBudget(state.health(target), now)) return false;
  } else if (!isRefusal(failure)) return false;
  const wasRefusedByFirst = targets.some(
    (other) =>
      other !== target && other.priority === 0 && isMistake(attemptsOn(context, other).at(-1)?.result),
  );
  return !wasRefusedByFirst && !isOutOfRange(promptOf(call.endpoint, body).options);
}

/** No vendor takes such a value, so to leave it out would hide the caller's mistake. */
function isOutOfRange({
  temperature = 0,
  topP = 0,
  presencePenalty = 0,
  frequencyPenalty = 0,
}: Options): boolean {
  const penalty = Math.max(Math.abs(presencePenalty), Math.abs(frequencyPenalty));
  return temperature < 0 || temperature > 2 || topP < 0 || topP > 1 || penalty > 2;
}

/** Whether the target would get anything other than what it has just refused. */
function changes(revision: PlainRevision, attempt: Attempt): boolean {
  const news = except(revision.plain.applied, attempt.plain?.applied ?? []);
  if (revision.dialect !== attempt.dialect) return true;
  if (news.length === 0) return false;
  return (
    news.includes('betas') ||
    news.includes('stream') ||
    !isAlike(attempt.written(revision), attempt.written())
  );
}

function isAlike(one: Body, other: Body): boolean {
  const names = new Set([...one.names(), ...other.names()]);
  return [...names].every((name) => stringify(one.get(name)) === stringify(other.get(name)));
}

/** A request that cannot be read has no plain form, and its provider's refusal stands. */
function unlessNonsense<Result>(work: () => Result): Result | undefined {
  try {
    return work();
  } catch (error) {
    if (error instanceof BadRequest) return undefined;
    throw error;
  }
}
