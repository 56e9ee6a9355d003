// What resume and continuation share: the leg that asks for the rest of an answer.
import {
  type AnswerSoFar,
  type Continue,
  editPrompt,
  type Format,
  missingClosingTag,
  openJoin,
  type PolicyContext,
  promptOf,
  type Rescue,
  splitThoughts,
  type Turn,
  textTurn,
  withParams,
} from '../../src/core/index.js';

/** An estimate of what was said may be too high, so it never leaves fewer tokens than this. */
const MIN_TOKENS = 16;

export const isEditable = ({ call }: PolicyContext): boolean => call.endpoint.summary(call.body).isEditable;

/** Starts a leg whose prompt ends with the answer so far. `joinParts` then words the request for each attempt. */
export function askForRest(context: PolicyContext, answer: AnswerSoFar, rescue: Rescue): Continue {
  const { endpoint, body } = context.call;
  const { text, parts, finish } = answer;
  const leg = { kind: 'continue', mode: 'append', rescue } as const;
  const endingWith = (turn: Turn, maxTokens?: number) =>
    editPrompt(endpoint, body, (prompt) => ({
      ...prompt,
      turns: [...prompt.turns, turn],
      options: { ...prompt.options, maxTokens: maxTokens ?? prompt.options.maxTokens },
    }));
  const said = splitThoughts(text).content;
  // A turn that was paused goes back as it is, and its provider carries it on.
  if (finish === 'paused') {
    const join = said.trim() === '' ? undefined : openJoin(said);
    return { ...leg, body: endingWith({ role: 'assistant', parts }, tokensLeft(context)), join };
  }
  if (said.trim() !== '') return { ...leg, body: endingWith(textTurn('assistant', text)), restOf: answer };
  // Only thoughts have come, so the question is asked again.
  if (text.trim() === '') return { ...leg, body };
  return { ...leg, body, join: { ...openJoin(''), mustAdd: 'output', closingTag: missingClosingTag(text) } };
}

/** The tokens of the answer so far. A restart or a rerun has said again all that came before it. */
export function tokensSaid({ attempts }: PolicyContext): number {
  return attempts
    .filter(({ committedAt, result }) => committedAt !== undefined && result !== 'thinking_exhausted')
    .reduce(
      (sum, { usage, join }) =>
        (join?.way === 'restart' || join?.way === 'rerun' ? 0 : sum) + (usage?.completion ?? 0),
      0,
    );
}

/** What is left of the caller's limit on the answer, if it set one. */
export function tokensLeft(context: PolicyContext): number | undefined {
  const { endpoint, body } = context.call;
  const limit = endpoint.summary(body).maxTokens;
  if (limit === undefined) return undefined;
  const isEstimate = context.attempts.some(({ usage }) => usage?.estimated);
  return Math.max(isEstimate ? Math.min(MIN_TOKENS, limit) : 1, limit - tokensSaid(context));
}

/** The format that the answer was begun in: the caller's, or that of its target's `params`. */
export function formatOf({ call, attempts }: PolicyContext): Format | undefined {
  const first = attempts.findLast(({ leg, committedAt }) => leg === 0 && committedAt !== undefined);
  return promptOf(call.endpoint, first ? withParams(call.body, first.target, call.endpoint) : call.body)
    .options.format;
}
