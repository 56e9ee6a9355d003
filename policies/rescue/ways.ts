// The ways to ask for the rest of an answer: what each sends, and what its reply must show.
import {
  type AnswerSoFar,
  type Body,
  editPrompt,
  estimateText,
  type Join,
  type PolicyContext,
  type Prefill,
  parseJson,
  type Revision,
  splitThoughts,
  type Target,
  textTurn,
  withoutSpace,
} from '../../src/core/index.js';
import { formatOf, tokensLeft } from './ask-for-rest.js';
import { isPattern, quoteOf } from './quote.js';

export type Way = Exclude<Join['way'], 'open'>;

// A reply fails if it has four of these words in a row, so they avoid everyday phrases. `bench/joins.js` measures
// a change to them.
const WAS_CUT = 'Your reply was cut off.';
const RESTART = 'Write your whole reply again, unchanged, and finish it.';
const FROM_QUOTE = 'Continue that reply to its end. Begin by repeating its last words:';
const AS_JSON = 'Both parts together must make one JSON document';
const callAgain = (name: string) => `It broke off inside a call to ${name}, so make that call again.`;

/** A shorter text could well be followed by itself. */
const MIN_SURE_ECHO = 32;

export const isWholeJson = (text: string): boolean => /^\s*[{[]/.test(text) && parseJson(text) !== undefined;

/** `body` ends with the answer so far, and has had every other edit. */
export function requestFor(
  way: Way,
  context: PolicyContext,
  answer: AnswerSoFar,
  target: Target,
  body: Body,
): Revision {
  const { text, begunCall } = answer;
  const said = splitThoughts(text).content;
  const mustAdd = begunCall !== undefined ? 'tool-call' : isWholeJson(said) ? 'nothing' : 'output';
  if (way === 'prefill') {
    const { dialect, echoes } = target.provider.quirks.prefill as Prefill;
    const mustRepeat = echoes === 'always' || (echoes === 'in-json' && !context.call.stream);
    // Some builds of a server echo a prefill where most do not.
    const mayEcho = text.length >= MIN_SURE_ECHO && !isPattern(withoutSpace(text));
    const join: Join = { way, repeats: mustRepeat || mayEcho ? [text] : [], mustRepeat, mustAdd };
    return { kind: 'revision', body: forRest(context, body, 0), dialect, join };
  }

  // A model that is shown half an answer may copy it and stop. Shown nothing, it may well begin the same way again.
  if (way === 'rerun') {
    const asked = editPrompt(context.call.endpoint, body, (prompt) => ({
      ...prompt,
      turns: prompt.turns.slice(0, -1),
    }));
    return { kind: 'revision', body: asked, join: { way, repeats: [said], mustRepeat: true, mustAdd } };
  }

  const sentences = [WAS_CUT, ...(begunCall === undefined ? [] : [callAgain(begunCall)])];
  if (way === 'restart') {
    const instruction = [...sentences, RESTART].join(' ');
    const join: Join = { way, repeats: [said], mustRepeat: true, mustAdd, instruction };
    return { kind: 'revision', body: asking(context, body, instruction), join };
  }

  const quote = quoteOf(said) as string;
  const format = formatOf(context);
  const schema = format?.schema ? `, of the schema ${JSON.stringify(format.schema)}` : '';
  const request = [...sentences, ...(format ? [`${AS_JSON}${schema}.`] : []), FROM_QUOTE].join(' ');
  // The answer shares words with its schema, so those are no sign of a copy.
  const instruction = request.replace(schema, '');
  return {
    kind: 'revision',
    body: asking(context, forRest(context, body, estimateText(quote)), `${request}\n\n${quote}`),
    join: { way, repeats: [said, quote], mustRepeat: true, mustAdd, instruction },
  };
}

function asking({ call }: PolicyContext, body: Body, words: string): Body {
  return editPrompt(call.endpoint, body, (prompt) => ({
    ...prompt,
    turns: [...prompt.turns, textTurn('user', words)],
  }));
}

/** Lowers the limit to what the rest may take, and drops the format, which would force a second document. */
function forRest(context: PolicyContext, body: Body, repeatedTokens: number): Body {
  const allowed = (tokensLeft(context) ?? Number.POSITIVE_INFINITY) + Math.ceil(repeatedTokens);
  return editPrompt(context.call.endpoint, body, ({ options, ...prompt }) => ({
    ...prompt,
    options: {
      ...options,
      format: undefined,
      maxTokens: options.maxTokens && Math.min(options.maxTokens, allowed),
    },
  }));
}
