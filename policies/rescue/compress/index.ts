import {
  again,
  atOnce,
  attemptsOn,
  type Body,
  type Editor,
  type Endpoint,
  editPrompt,
  estimatePrompt,
  estimateText,
  type Learner,
  mayUseRoute,
  type PolicyContext,
  type Preparation,
  type Recovery,
  type Revision,
  type Steps,
  type Target,
} from '../../../src/core/index.js';
import { type Budget, budgetFor, overflowed } from './budget.js';
import { extract, MAX_DIGEST_TOKENS } from './extract.js';
import { type History, readHistory } from './history.js';
import { type Layout, layOut } from './layout.js';
import { lessonsFrom } from './lessons.js';
import { leftOut } from './passages.js';
import { applyPrefix, type Prefix } from './prefix.js';
import { filing, recall, suits } from './recall.js';
import { MAX_SUMMARY_TOKENS, summarise } from './summary.js';

const MAX_COMPRESSIONS = 2;
/** `auto` summarises a prompt that must lose more than this share. */
const MUCH = 0.5;
const MIN_SUMMARY_TOKENS = 30;

const extractShare = (free: number) => Math.min(free * 0.75, MAX_DIGEST_TOKENS);
const summaryShare = (free: number) => Math.min(free * 0.25, MAX_SUMMARY_TOKENS);

const isOn = ({ call }: PolicyContext): boolean =>
  call.route.compression !== undefined && call.parent === undefined;

/** Shrinks a history that overflows a target's window, or is about to. */
export const compress: Editor & Recovery & Learner = {
  // The request is kept until its stream ends, so that our estimate of its tokens can be compared with the
  // provider's count.
  plan: (context) => (isOn(context) ? { keepsRequest: true } : undefined),

  edit(context, target, body) {
    const budget = isOn(context) ? budgetFor(context, target, body) : undefined;
    return budget && { kind: 'work', steps: shrink(context, target, body, budget) };
  },

  onFailure(context, attempt) {
    if (!isOn(context) || !overflowed(attempt)) return undefined;
    const { target } = attempt;
    const refused = attemptsOn(context, target).filter(overflowed);
    const compressed = refused.filter(({ compression }) => compression).length;
    if (compressed >= MAX_COMPRESSIONS || refused.length - compressed > 1) return undefined;
    // A body that was compressed no longer shows which turns are the caller's.
    const body = attempt.compression ? context.body : attempt.body;
    const budget = budgetFor(context, target, attempt.body);
    const fits = budget && layOut(atOnce(readHistory(context, body)), budget, extractShare);
    return fits ? again(attempt, { rescue: 'compression' }) : undefined;
  },

  ended: (context, attempt) => (isOn(context) ? lessonsFrom(context, attempt) : undefined),
};

function* shrink(context: PolicyContext, target: Target, body: Body, budget: Budget): Steps<Preparation> {
  const { endpoint } = context.call;
  const history = yield* readHistory(context, body);
  const scope = `${context.call.route.compression} ${budget.scope}`;
  let earlier: Prefix | undefined;
  for (const prefix of yield* recall(context.sessionData, history, scope)) {
    const revision = suits(prefix, history) && revise(endpoint, body, history, prefix);
    if (revision && estimatePrompt(endpoint, revision.body) <= budget.limit) return revision;
    if (prefix.summarised && prefix.cut > (earlier?.cut ?? 0)) earlier = prefix;
  }

  yield;
  const layout = wantsSummary(context, body, budget) && layOut(history, budget, summaryShare);
  const passages =
    layout && layout.room >= MIN_SUMMARY_TOKENS ? yield* leftOut(history, layout, earlier) : [];
  if (layout && passages.some(({ voice }) => voice !== 'summary')) {
    const room = Math.min(layout.room, MAX_SUMMARY_TOKENS);
    const file = yield* filing(history, scope, layout);
    return summarise(context, {
      passages,
      question: history.question,
      room,
      window: budget.ceiling,
      // If the summary failed, nothing is stored, and the next `edit` makes an extract instead.
      done(digest, { sessionData }) {
        const learned = digest ? file(sessionData, prefixOf(layout, digest, true)) : [];
        // The same target is named outright, because routing would skip one that has just overflowed.
        const last = attemptsOn(context, target).at(-1);
        return {
          learned,
          decision: last && overflowed(last) ? again(last, { rescue: 'compression' }) : undefined,
        };
      },
    });
  }

  const prefix = yield* extracted(history, budget, earlier);
  const revision = prefix && revise(endpoint, body, history, prefix);
  if (!revision || estimatePrompt(endpoint, revision.body) >= estimatePrompt(endpoint, body))
    return undefined;
  return { ...revision, learned: (yield* filing(history, scope, prefix))(context.sessionData, prefix) };
}

/** A request has one summary written at most, so lost session data cannot start a loop. */
function wantsSummary({ call, children }: PolicyContext, body: Body, { goal }: Budget): boolean {
  const { compression: mode, summaryRoute } = call.route;
  if (summaryRoute !== undefined && !mayUseRoute(call.client, summaryRoute)) return false;
  if (mode === 'extractive' || children.some((child) => child.call.endpoint === call.endpoint)) return false;
  return mode === 'summary' || 1 - goal / estimatePrompt(call.endpoint, body) > MUCH;
}

function* extracted(
  history: History,
  budget: Budget,
  earlier: Prefix | undefined,
): Steps<Prefix | undefined> {
  function* write(layout: Layout): Steps<Prefix> {
    yield;
    const passages = yield* leftOut(history, layout, earlier);
    const digest = yield* extract(passages, history.question, layout.room);
    return prefixOf(layout, digest, passages[0]?.voice === 'summary');
  }
  const layout = layOut(history, budget, extractShare);
  if (!layout) return undefined;
  const prefix = yield* write(layout);
  const needed = estimateText(prefix.digest);
  if (layout.cut === 0 || needed > layout.room * 0.8) return prefix;
  // A history that repeats itself makes a short digest, which leaves room for more whole turns.
  return yield* write(layOut(history, budget, () => needed * 1.05) ?? layout);
}

function prefixOf({ cut, kept, clips }: Layout, digest: string, summarised: boolean): Prefix {
  return { cut, kept, clips, digest, summarised };
}

function revise(
  endpoint: Endpoint,
  original: Body,
  history: History,
  prefix: Prefix,
): Revision & { body: Body } {
  const body = editPrompt(endpoint, original, (prompt) => ({
    ...prompt,
    turns: applyPrefix(history, prefix),
  }));
  const compression = { before: estimatePrompt(endpoint, original), after: estimatePrompt(endpoint, body) };
  return { kind: 'revision', body, rescue: 'compression', compression };
}
