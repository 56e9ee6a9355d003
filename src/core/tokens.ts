import type { Body } from './json/body.js';
import { isObject } from './json/value.js';

const PER_MESSAGE = 5;
const PER_TOOL_CALL = 10;
const PER_MEDIA = 1000;
const PER_LOW_DETAIL_IMAGE = 85;
const MEDIA = new Set<unknown>(['image_url', 'input_audio', 'file', 'video_url']);
const BESIDE_MESSAGES = ['tools', 'functions', 'response_format'];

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

function estimateValue(value: unknown): number {
  if (value === undefined || value === null) return 0;
  return estimateText(typeof value === 'string' ? value : JSON.stringify(value));
}

function estimatePart(part: unknown): number {
  if (!isObject(part)) return estimateValue(part);
  if (!MEDIA.has(part.type)) return estimateValue(part.text ?? part);
  return isObject(part.image_url) && part.image_url.detail === 'low' ? PER_LOW_DETAIL_IMAGE : PER_MEDIA;
}

/** The tokens of one message, whatever its shape. */
export function estimateMessage(message: unknown): number {
  if (!isObject(message)) return estimateValue(message);
  const { content, tool_calls: calls } = message;
  let total = PER_MESSAGE + estimateValue(message.tool_call_id) + estimateValue(message.function_call);
  total += estimateValue(message.reasoning_content ?? message.reasoning);
  for (const part of Array.isArray(content) ? content : [content]) total += estimatePart(part);
  for (const call of Array.isArray(calls) ? calls : []) {
    total += PER_TOOL_CALL + estimateValue(call?.id) + estimateValue(call?.function?.name);
    total += estimateValue(call?.function?.arguments ?? call);
  }
  return total;
}

/** The tokens of what a prompt holds beside its messages: tools and a response format. */
export function estimateTools(body: Body): number {
  return BESIDE_MESSAGES.reduce((total, name) => total + estimateValue(body.get(name)), 0);
}

// A body never changes, and one near a window is asked about several times.
const estimates = new WeakMap<Body, number>();

/** The tokens of a chat request's messages and tools, before any calibration. It parses the history. */
export function estimatePrompt(body: Body): number {
  let estimate = estimates.get(body);
  if (estimate !== undefined) return estimate;
  const messages = body.get('messages');
  if (!Array.isArray(messages)) return body.roughTokens;
  estimate = Math.ceil(messages.reduce((total, one) => total + estimateMessage(one), estimateTools(body)));
  estimates.set(body, estimate);
  return estimate;
}
