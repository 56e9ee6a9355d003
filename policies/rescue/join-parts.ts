import {
  type AnswerSoFar,
  type Attempt,
  again,
  attemptsOn,
  type Editor,
  type Learner,
  lackIn,
  learn,
  lessonOf,
  mayAskIn,
  type PolicyContext,
  promptOf,
  type Recovery,
  splitThoughts,
  type Target,
} from '../../src/core/index.js';
import { quoteOf } from './quote.js';
import { isWholeJson, requestFor, type Way } from './ways.js';

/** Up to this many characters, saying the answer again costs a few seconds, and proves the join best. */
const MAX_RESTARTED = 800;
/** Some servers refuse a prefill with a 500, so one that has drawn this many gives way to words. */
const MAX_PREFILL_ERRORS = 2;

/** Chooses how each attempt asks for the rest of an answer, and tries another way when one gives no proof. */
export const joinParts: Editor & Recovery & Learner = {
  edit(context, target, body) {
    const { restOf } = context;
    // A request that waits out an outage can come back to a target with every way spent.
    return restOf && requestFor(nextWay(context, restOf, target) ?? 'restart', context, restOf, target, body);
  },

  onFailure(context, attempt) {
    const { restOf } = context;
    return restOf && endsWay(attempt) && nextWay(context, restOf, attempt.target)
      ? again(attempt)
      : undefined;
  },

  // A refusal was of the prefill, and not of the request, if the same request is then taken in words.
  ended(context, attempt) {
    const { target, committedAt, result } = attempt;
    if (!attempt.join || (committedAt === undefined && result !== 'unproven_join')) return undefined;
    const before = attemptsOn(context, target).at(-2);
    return before && isRefusedPrefill(before) ? learn(context, target, 'refusesPrefill', true) : undefined;
  },
};

const isRefusedPrefill = ({ join, result }: Attempt): boolean =>
  join?.way === 'prefill' && (result === 'bad_request' || result === 'unsupported_parameter');

const endsWay = (attempt: Attempt): boolean =>
  attempt.result === 'unproven_join' || isRefusedPrefill(attempt);

/** The best way that this target has not yet failed in this leg. */
function nextWay(context: PolicyContext, answer: AnswerSoFar, target: Target): Way | undefined {
  const tried = attemptsOn(context, target);
  const errors = tried.filter(({ failure }) => failure?.status === 500).length;
  const said = splitThoughts(answer.text).content;
  // The limit that cut an answer short would cut a restart at the same place.
  const prefersRestart = answer.finish === undefined && said.length <= MAX_RESTARTED;
  const ways: Way[] = prefersRestart ? ['restart', 'rerun', 'quote'] : ['quote', 'restart'];
  // After a whole document a prefilled model says nothing, which proves nothing.
  if (errors < MAX_PREFILL_ERRORS && takesPrefill(context, target) && !isWholeJson(said))
    ways.unshift('prefill');
  return ways.find(
    (way) =>
      !tried.some((attempt) => attempt.join?.way === way && endsWay(attempt)) &&
      (way !== 'quote' || quoteOf(said) !== undefined),
  );
}

function takesPrefill(context: PolicyContext, target: Target): boolean {
  const { call, body, dialects } = context;
  const { prefill } = target.provider.quirks;
  if (!prefill || !mayAskIn(context, target, prefill.dialect) || lessonOf(context, target, 'refusesPrefill'))
    return false;
  // A server carries on one turn of the assistant's, and a caller's own prefill would make two.
  if (promptOf(call.endpoint, call.body).turns.at(-1)?.role === 'assistant') return false;
  return lackIn(dialects[prefill.dialect], call.endpoint, body, target) === undefined;
}
