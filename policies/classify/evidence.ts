import type { Body, RawError } from '../../src/core/index.js';
import { EchoGuard, squeeze } from './echo.js';
import { type Envelope, enclosedIn, openEnvelope } from './envelope.js';
import { startOfJson, unframe } from './framing.js';

const MAX_MESSAGE_CHARS = 2000;
const MAX_MESSAGES = 6;
const MAX_LAYERS = 4;
const MAX_MATCHES = 8;
const PROBE_CHARS = 100;
const KEY_REFUSED = new Set([401, 402, 429]);

/** What a provider's error says, leaving out any words that it repeats from the request. */
export interface Evidence {
  /** The innermost status that the body states, or else the reply's. */
  readonly status: number;
  /** The innermost message. */
  readonly message: string;
  /** The body's JSON stopped short, and only its start was read. */
  readonly isTruncated: boolean;
  /** The error's codes, normalised by `plainCode`. */
  readonly codes: ReadonlySet<string>;
  readonly fields: ReadonlyMap<string, string>;
  /** Finds the first match, in any of the messages, that is not an echo of the request. */
  find(pattern: RegExp): RegExpExecArray | undefined;
  /** Whether `message` may repeat words of the request. */
  quotesRequest(): boolean;
}

/**
 * Normalises a code, so that `rate_limit_error`, `RateLimitError` and `RateLimitException:http://…` all
 * become `ratelimit`.
 */
export function plainCode(code: string): string {
  const name = code.toLowerCase().split(':')[0] ?? '';
  return name.replace(/[^a-z0-9]/g, '').replace(/(?<=.)(error|exception)$/, '');
}

/** With no `request`, none of the words count as the provider's own. */
export function readEvidence(reply: Extract<RawError, { kind: 'reply' }>, request?: Body): Evidence {
  const guard = new EchoGuard(request, !KEY_REFUSED.has(reply.status));
  const whole = unframe(reply.body);
  const start = typeof whole === 'string' ? startOfJson(whole) : undefined;
  const layers = unwrap(openEnvelope(start ?? whole), guard);
  const found = layers.flatMap((layer) => layer.messages);
  // If no known field held a message, the whole body is taken as one. A 200 is excepted, since its body may
  // be an answer.
  if (found.length === 0 && reply.status >= 400 && !reply.body.trimStart().startsWith('<'))
    found.push(reply.body);
  const messages = [...new Set(found.map(shorten))].filter(Boolean).slice(0, MAX_MESSAGES);
  const codes = [
    ...Object.entries(reply.headers).map(([name, value = []]) => (name.endsWith('-errortype') ? value : [])),
    ...layers.map((layer) => layer.codes),
  ].flat();
  const innermost = layers.findLast((layer) => layer.messages.length > 0);
  const main = shorten(mainMessage(innermost) ?? messages[0] ?? '');

  return {
    status: Number(codes.findLast((code) => /^[45]\d\d$/.test(code)) ?? reply.status),
    message: main || defaultMessage(reply.status),
    quotesRequest: () => main !== '' && guard.mayQuote(main),
    isTruncated: start !== undefined,
    codes: new Set(codes.map(plainCode)),
    fields: new Map(layers.flatMap((layer) => [...layer.fields])),
    find(pattern) {
      for (const message of messages) {
        if (!pattern.test(message)) continue;
        const matches = [...message.matchAll(new RegExp(pattern, `${pattern.flags}g`))].slice(0, MAX_MATCHES);
        const own = matches.find(
          ({ index, 0: phrase }) => !guard.echoes(message, index, index + phrase.length),
        );
        if (own) return own;
      }
      return undefined;
    },
  };
}

function defaultMessage(status: number): string {
  return status === 404
    ? 'The provider answered 404 with no message, so the path may be wrong rather than the model. Check its base_url.'
    : `The provider reported an error with no message (status ${status}).`;
}

const shorten = (message: string) => squeeze(message.slice(0, MAX_MESSAGE_CHARS));

/**
 * OpenRouter's own message says only that its provider failed, so the provider's, from `raw`, is preferred.
 */
function mainMessage(layer: Envelope | undefined): string | undefined {
  return layer?.fields.has('raw') ? layer.messages.at(-1) : layer?.messages[0];
}

/**
 * Unwraps the errors that are nested in an error's messages, outermost first. JSON that came from the
 * request is not unwrapped.
 */
function unwrap(outer: Envelope, guard: EchoGuard): Envelope[] {
  const layers = [outer];
  for (const { messages } of layers) {
    for (const [place, message] of messages.slice(0, MAX_MESSAGES).entries()) {
      const enclosed = layers.length < MAX_LAYERS ? enclosedIn(message) : undefined;
      if (!enclosed) continue;
      const inner = openEnvelope(enclosed.error);
      const [words] = inner.messages;
      if (!words || [words, enclosed.text].some((text) => guard.holds(text.slice(0, PROBE_CHARS)))) continue;
      // The enclosed JSON has now been read field by field, and is not read again as prose.
      messages[place] = message.replace(enclosed.text, '');
      layers.push({ ...inner, codes: inner.codes.filter((code) => !/\D/.test(code) || !guard.holds(code)) });
    }
  }
  return layers;
}
