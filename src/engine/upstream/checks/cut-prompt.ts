// Some servers cut a prompt down to their window, and answer what is left. Only their usage shows it.
import { type Body, estimateText, type RawError, Trait, type Usage } from '../../../core/index.js';

/**
 * A prompt was cut if it has `times` as many tokens as the model read. A count below the smallest usual window may be
 * a gateway's sloppy arithmetic, so it takes more. A count below them all is a placeholder.
 */
const BOUNDS = [
  { minRead: 2000, times: 3 },
  { minRead: 500, times: 10 },
];
/** No smaller prompt can meet a bound. */
export const MIN_CUT_TOKENS = Math.min(...BOUNDS.map(({ minRead, times }) => minRead * times));

const SAMPLES = 48;
const SAMPLE_BYTES = 96;
/** The richest samples are left out, so that a little text beside a large image is not taken for a lot. */
const LEFT_OUT = 4;
const ENCODED = /^(?:[\w+/=-]|\\[/n])*\\?$/;
const ESCAPE = /\\u([\da-f]{4})/gi;
/** With these fields, the caller has asked the provider to shorten the prompt. */
const ASKS_FOR_CUT = {
  truncation: /auto/,
  truncate_prompt_tokens: /\d/,
  context_management: /tool_uses|compact/,
  transforms: /middle-out/,
  plugins: /compression/,
};

/**
 * A low estimate of the tokens that the model should read, or 0 if that cannot be told. It samples the bytes that are
 * `sent`, since parsing every long history would cost more than the rest of the request.
 */
export function tokensToRead(original: Body, sent: Body): number {
  // Dense text has more tokens than its size suggests.
  if (sent.roughTokens * 2 < MIN_CUT_TOKENS) return 0;
  // Providers drop earlier turns' reasoning, and tools that are loaded on demand.
  if (original.mayHave(Trait.reasoningFields) || original.mayHave(Trait.unreadFields)) return 0;
  if (Object.entries(ASKS_FOR_CUT).some(([name, asks]) => asks.test(sent.raw(name) ?? ''))) return 0;
  const bytes = sent.bytes();
  const stride = Math.floor(bytes.length / SAMPLES);
  const samples = Array.from({ length: SAMPLES }, (_, place) =>
    tokensIn(bytes.toString('utf8', place * stride, place * stride + SAMPLE_BYTES)),
  );
  const kept = samples.sort((a, b) => b - a).slice(LEFT_OUT);
  return Math.round((kept.reduce((sum, tokens) => sum + tokens) * stride) / SAMPLE_BYTES);
}

/** Encoded data, such as an image or a signature, counts for nothing. */
function tokensIn(sample: string): number {
  if (ENCODED.test(sample)) return 0;
  return estimateText(sample.replace(ESCAPE, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16))));
}

/** The overflow that a reply's usage shows. `toRead` is asked only if the count is one that a cut could leave. */
export function cutPrompt(usage: Usage, toRead: () => number): RawError | undefined {
  const { prompt, cached, cacheWrite, estimated, sideTurns } = usage;
  // Some servers leave the cached tokens out of the prompt's count.
  const read = cached + cacheWrite > prompt ? prompt + cached + cacheWrite : prompt;
  const bound = BOUNDS.find(({ minRead }) => read >= minRead);
  if (!bound || estimated || sideTurns?.length) return undefined;
  const sent = toRead();
  if (sent < read * bound.times) return undefined;
  const message = `The model read only ${read} of the prompt's ${sent} or more tokens, so its server has cut the prompt.`;
  return {
    kind: 'detected',
    reason: 'context_overflow',
    message,
    window: read,
    promptTokens: sent,
    wasCut: true,
  };
}
