import { estimateText, mapInSteps, type Steps } from '../../../src/core/index.js';
import type { Passage, Voice } from './passages.js';
import { sentencesOf, wordsOf } from './sentences.js';

export interface Sentence {
  /** Which passage it is from. */
  readonly passage: number;
  readonly text: string;
  readonly tokens: number;
  score: number;
}

const setOf = (words: string) => new Set(words.trim().split(/\s+/));

/** Words that mark a decision, a rule or a fault. */
const CUES = setOf(`
  decide decided decision agreed chose chosen settled approved rejected cancelled confirmed instead switch
  must never always only cannot avoid prefer prefers require requires required forbidden remember important
  deadline due budget named called password actually correction changed moved because cause
  error errors failed fails failure exception fatal panic denied refused timeout missing broken bug warning
  决定 必须 不要 不能 记住 重要 截止 改为 错误 失败 决议 決定 必ず 失敗 禁止 결정 오류 실패`);
const COMMON = setOf(`
  a an the and or but if so of to in on at by for from with as is are was were be been it its this that these
  those i you we they he she me my our your do does did have has had will would can could should not no s t
  what which who when where how why there here about just then than too very also some any all`);

/**
 * Patterns for the specifics that make a sentence worth keeping: numbers, names, and paths, addresses or
 * identifiers.
 */
const SPECIFICS = [/\d/, /[a-z,] [A-Z][a-zA-Z]/, /\w[/\\_@]\w|[a-z]\.[a-z]{2}|[a-z][A-Z]|`/];
const ASKS = /[?？]$/;
const HAS_DIGIT = /\d/;
const TERM = /[\w./\\-]+/g;
const VARIES = /[\d/\\]/;
const NAMES_FAULT = /[a-z](?:Error|Exception)\b/;
/**
 * Each speaker's weight. A user's words count for more because no tool can fetch them again, and a summary's
 * because it is already dense.
 */
const WEIGHT: Record<Voice, number> = { summary: 3, user: 1.4, assistant: 1, call: 1, tool: 1 };
const QUESTION_LENGTH = 4000;

/** Each distinct sentence, in order, scored by what it carries for its length. */
export function* rank(passages: readonly Passage[], question: string): Steps<Sentence[]> {
  const read = yield* distinct(passages);
  const wordCounts = new Map<string, number>();
  const shapeCounts = new Map<string, number>();
  yield* mapInSteps(read, ({ words, shape, times }) => {
    for (const word of words) wordCounts.set(word, (wordCounts.get(word) ?? 0) + times);
    shapeCounts.set(shape, (shapeCounts.get(shape) ?? 0) + 1);
  });
  const asked = new Set(wordsOf(question.slice(-QUESTION_LENGTH)));
  const rarity = (word: string) => 1 / Math.sqrt(wordCounts.get(word) ?? 1);

  const sentences = yield* mapInSteps(read, ({ passage, text, words, shape }): Sentence => {
    const tokens = estimateText(text);
    let novelty = 0;
    let relevance = 0;
    for (const word of words) {
      // Every number in a log is unique, so numbers do not count as rare words. They count once, in
      // `SPECIFICS`.
      if (!HAS_DIGIT.test(word)) novelty += rarity(word);
      if (asked.has(word)) relevance += rarity(word);
    }
    const cues = words.some((word) => CUES.has(word)) || NAMES_FAULT.test(text) ? 1 : 0;
    const specifics = SPECIFICS.filter((pattern) => pattern.test(text)).length;
    const carried = (4 * novelty) / (words.length + 3) + cues + 0.5 * specifics + 2 * Math.min(2, relevance);
    const { voice } = passages[passage] as Passage;
    // Rows that differ only in numbers and paths say less the more of them there are, above all in a log.
    const alike = (shapeCounts.get(shape) ?? 1) ** (voice === 'tool' ? 0.5 : 0.25);
    const recency = 1 + (0.1 * passage) / passages.length;
    const weight = WEIGHT[voice] * (ASKS.test(text) ? 0.6 : 1);
    return { passage, text, tokens, score: (carried * weight * recency) / alike / (tokens + 10) ** 0.25 };
  });
  pairAnswers(sentences, passages);
  return sentences;
}

function* distinct(passages: readonly Passage[]): Steps<Reading[]> {
  const byText = new Map<string, Reading>();
  for (const [passage, { text: whole, voice }] of passages.entries()) {
    yield* mapInSteps(sentencesOf(whole), (text, place) => {
      // "Yes." means something new after each question.
      const replies = place === 0 && voice === 'user' && ASKS.test(passages[passage - 1]?.text ?? '');
      const key = `${replies ? passage : voice} ${text}`;
      const seen = byText.get(key);
      // A repeated sentence is kept at its latest place, so that a value which was changed and then changed
      // back ends up right.
      byText.delete(key);
      byText.set(key, seen ? { ...seen, passage, times: seen.times + 1 } : reading(passage, text));
    });
  }
  return [...byText.values()];
}

type Reading = ReturnType<typeof reading>;

function reading(passage: number, text: string) {
  const words = [...new Set(wordsOf(text))].filter((word) => !COMMON.has(word));
  const shape = text.replace(TERM, (term) => (VARIES.test(term) ? '' : term));
  return { passage, text, words, shape, times: 1 };
}

/** A short reply means nothing without the question before it, so the two rank together. */
function pairAnswers(sentences: readonly Sentence[], passages: readonly Passage[]): void {
  sentences.forEach((reply, place) => {
    const question = sentences[place - 1];
    if (question?.passage !== reply.passage - 1 || reply.tokens > 12) return;
    if (passages[reply.passage]?.voice !== 'user' || !ASKS.test(question.text)) return;
    reply.score += question.score;
    question.score = reply.score;
  });
}
