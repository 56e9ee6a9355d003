import type { CallerDialect } from './dialect.js';
import type { Endpoint } from './endpoint.js';
import type { Body } from './json/body.js';
import { BadRequest } from './json/bytes.js';
import type { Part, Prompt, Turn } from './prompt.js';
import { atOnce, mapInSteps, type Steps } from './steps.js';

const PER_TURN = 5;
const PER_TOOL = 18;
const PER_TOOL_CALL = 10;
const PER_MEDIA = 1000;
const PER_LOW_DETAIL_IMAGE = 85;
/** A string this long with no space in it is encoded data, which no model reads as text. */
const MIN_ENCODED_LENGTH = 2000;

// Costs are in hundredths of a token.
const LOWER = 22;
const UPPER = 35;
const DIGIT = 50;
const SPACE = 18;
const SYMBOL = 52;
const REPEATED = 6;
/** Ids, hashes and base64 break into a new token wherever digits and letters meet. */
const SEAM = 50;

const ASCII = Uint8Array.from({ length: 128 }, (_, code) => {
  const character = String.fromCharCode(code);
  if (/[a-z]/.test(character)) return LOWER;
  if (/[A-Z]/.test(character)) return UPPER;
  if (/\d/.test(character)) return DIGIT;
  return character === ' ' ? SPACE : SYMBOL;
});

function costBeyondAscii(code: number): number {
  if (code < 0x370) return 70; // accented Latin
  if (code < 0x2000) return 38; // Greek, Cyrillic, Arabic, Indic, Thai
  return 85; // CJK, symbols, and each half of an emoji
}

/** The tokens of a text, judged by the kinds of its characters. Not rounded, so that parts add up. */
export function estimateText(text: string): number {
  let total = 0;
  let previousCode = 0;
  let previousCost = 0;
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    const cost = code < 128 ? (ASCII[code] as number) : costBeyondAscii(code);
    total += code === previousCode && (cost === SPACE || cost === SYMBOL) ? REPEATED : cost;
    const pair = cost + previousCost;
    if (pair === DIGIT + LOWER || pair === DIGIT + UPPER) total += SEAM;
    previousCode = code;
    previousCost = cost;
  }
  return total / 100;
}

const estimateJson = (value: unknown): number => estimateText(JSON.stringify(value) ?? '');

function estimateOpaque(value: unknown): number {
  let encoded = 0;
  const json = JSON.stringify(value, (_, member) => {
    if (typeof member !== 'string' || member.length < MIN_ENCODED_LENGTH || member.includes(' '))
      return member;
    encoded++;
    return '';
  });
  return estimateText(json) + encoded * PER_MEDIA;
}

export function estimatePart(part: Part): number {
  switch (part.kind) {
    case 'text':
    case 'reasoning':
      return estimateText(part.text);
    case 'media':
      return part.detail === 'low' ? PER_LOW_DETAIL_IMAGE : PER_MEDIA;
    case 'tool-call':
      return PER_TOOL_CALL + estimateText(part.id) + estimateText(part.name) + estimateText(part.text);
    case 'tool-result':
      return part.parts.reduce((total, one) => total + estimatePart(one), estimateText(part.id));
    case 'opaque':
      return estimateOpaque(part.native.value);
  }
}

export function estimateTurn({ parts }: Turn): number {
  return parts.reduce((total, part) => total + estimatePart(part), PER_TURN);
}

/** The tokens of what a prompt holds beside its turns: tools and the answer's schema. */
export function estimateTools({ tools, options }: Prompt): number {
  return tools.reduce(
    (total, { name, description = '', schema }) =>
      total + PER_TOOL + estimateText(name) + estimateText(description) + estimateJson(schema),
    estimateJson(options.format?.schema),
  );
}

const sizes = new WeakMap<Prompt, readonly number[]>();

/** The tokens of each turn, worked out once for each prompt. */
export function* estimateTurns(prompt: Prompt): Steps<readonly number[]> {
  const known = sizes.get(prompt) ?? (yield* mapInSteps(prompt.turns, estimateTurn));
  sizes.set(prompt, known);
  return known;
}

const estimators = new WeakMap<CallerDialect, (body: Body) => number>();

const estimatorFor = (dialect: CallerDialect) => (body: Body) => {
  try {
    const prompt = body.derive(dialect.readPrompt);
    return Math.ceil(
      atOnce(estimateTurns(prompt)).reduce((total, size) => total + size, estimateTools(prompt)),
    );
  } catch (error) {
    if (error instanceof BadRequest) return body.roughTokens;
    throw error;
  }
};

/** The tokens of a request's turns and tools, before any calibration. It parses the history, once for each body. */
export function estimatePrompt({ dialect }: Endpoint, body: Body): number {
  if (!dialect) return body.roughTokens;
  const estimator = estimators.get(dialect) ?? estimatorFor(dialect);
  estimators.set(dialect, estimator);
  return body.derive(estimator);
}
