// What resume and continuation share: the request for the rest of an answer, and the judging of the reply.
import {
  type AnswerSoFar,
  type Continue,
  editPrompt,
  estimateText,
  type Format,
  missingClosingTag,
  openFence,
  type Plan,
  type PolicyContext,
  parseJson,
  promptOf,
  type Rescue,
  splitThoughts,
  type Turn,
  textTurn,
  withParams,
} from '../../src/core/index.js';
import { quoteOf } from './quote.js';

// Many models refuse a prefill, and a bare "continue" makes them start over.
const GO_ON =
  'Your reply above was cut off. Continue exactly where it stopped. Do not restart or summarise it, add no ' +
  'preamble, and do not open a code block again that is still open.';
const FROM_QUOTE =
  'Its last characters end this message. Begin by copying them exactly, even if they start inside a word, ' +
  'and go straight on with what follows them, if anything does';
const FROM_NEXT = 'Begin with the very next character.';
const AS_JSON = 'Joined to your reply above, what you add must make one JSON document, with nothing after it';

const MIN_TOKENS = 16;
const MAX_ENDING = 8;
const SENTENCE_END = /(?:[^\d\s.][.!?。！？]["'”’)*_]*|\n```)$/;

export function keepIfEditable({ call }: PolicyContext): Plan | undefined {
  return call.endpoint.summary(call.body).isEditable ? { keepsAnswer: true } : undefined;
}

/** The tokens of the answer so far. */
export function tokensSaid({ attempts }: PolicyContext): number {
  const spoken = attempts.filter(({ committedAt, result }) => committedAt && result !== 'thinking_exhausted');
  return spoken.reduce((sum, { usage }) => sum + (usage?.completion ?? 0), 0);
}

/** The format that the answer was begun in: the caller's, or that of its target's `params`. */
export function formatOf({ call, attempts }: PolicyContext): Format | undefined {
  const first = attempts.findLast(({ leg, committedAt }) => leg === 0 && committedAt !== undefined);
  return promptOf(call.endpoint, first ? withParams(call.body, first.target, call.endpoint) : call.body)
    .options.format;
}

/** Asks a model for the rest of an answer. A turn that was paused goes back as it is. */
export function askForRest(
  context: PolicyContext,
  { text, parts, finish }: AnswerSoFar,
  rescue: Rescue,
): Continue {
  const { endpoint, body } = context.call;
  const maxTokens = tokensLeft(context);
  const asking = (turns: Turn[], format?: Format) =>
    editPrompt(endpoint, body, (prompt) => ({
      ...prompt,
      turns: [...prompt.turns, ...turns],
      options: { ...prompt.options, format, maxTokens },
    }));
  const leg = { kind: 'continue', mode: 'append', rescue } as const;
  if (finish === 'paused') {
    return { ...leg, body: asking([{ role: 'assistant', parts }], promptOf(endpoint, body).options.format) };
  }
  if (text.trim() === '') return { ...leg, body };

  const { thoughts, content } = splitThoughts(text);
  const tail = quoteOf(missingClosingTag(text) ? thoughts : content);
  const quote = tail && estimateText(tail) < (maxTokens ?? Number.POSITIVE_INFINITY) ? tail : undefined;
  const words = [GO_ON, inWords(formatOf(context)), quote ? `${FROM_QUOTE}:\n\n${quote}` : FROM_NEXT];
  // A format would force a new document, where the rest of the old one is wanted.
  return {
    ...leg,
    quote,
    body: asking([textTurn('assistant', text), textTurn('user', words.filter(Boolean).join('\n\n'))]),
  };
}

/** This leg's request is one that `askForRest` wrote, with its format in words. */
export function isAskingForRest({ call, body, leg }: PolicyContext): boolean {
  const part = leg > 0 ? promptOf(call.endpoint, body).turns.at(-1)?.parts[0] : undefined;
  return part?.kind === 'text' && part.text.startsWith(GO_ON);
}

/** The last leg was asked for the rest by this rescue, and stopped with nothing to show that there was none. */
export function saidNothing({ rescues }: PolicyContext, answer: AnswerSoFar, rescue: Rescue): boolean {
  const { seam, text, finish, parts, toolCalls } = answer;
  const asker = rescues.findLast(
    (used) => used === 'resume' || used === 'continuation' || used === 'repair_tool_calls',
  );
  if (asker !== rescue || !seam || seam.addedText || finish !== 'stop' || toolCalls.length > 0) return false;
  if (parts.some((part) => part.kind === 'text' && part.isRefusal)) return false;
  return !(seam.repeatedQuote && plainlyEnds(text));
}

function plainlyEnds(text: string): boolean {
  const said = splitThoughts(text).content.trim();
  if (/^(?:\{\s*"|\[\s*["{[\d])/.test(said)) return parseJson(said) !== undefined;
  return SENTENCE_END.test(said.slice(-MAX_ENDING)) && !openFence(said);
}

function inWords(format: Format | undefined): string {
  if (!format) return '';
  return format.schema
    ? `${AS_JSON}, that fits this schema: ${JSON.stringify(format.schema)}`
    : `${AS_JSON}.`;
}

function tokensLeft(context: PolicyContext): number | undefined {
  const { endpoint, body } = context.call;
  const limit = endpoint.summary(body).maxTokens;
  if (limit === undefined) return undefined;
  const isEstimate = context.attempts.some(({ usage }) => usage?.estimated);
  return Math.max(isEstimate ? Math.min(MIN_TOKENS, limit) : 1, limit - tokensSaid(context));
}
