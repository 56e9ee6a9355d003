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

/** What a reply says for itself, the caller's words left out. */
export interface Evidence {
  /** The innermost status that the body states, or else the reply's. */
  readonly status: number;
  /** The innermost message. */
  readonly message: string;
  /** The body's JSON stopped short, and only its start was read. */
  readonly isTruncated: boolean;
  /** As `plainCode` spells them. */
  readonly codes: ReadonlySet<string>;
  readonly fields: ReadonlyMap<string, string>;
  /** The first match in any of the messages that is no echo. */
  find(pattern: RegExp): RegExpExecArray | undefined;
  /** Whether `message` may repeat words of the request. */
  quotesRequest(): boolean;
}

/** `rate_limit_error`, `RateLimitError` and `ThrottlingException:http://…` lose their style and suffix. */
export function plainCode(code: string): string {
  const name = code.toLowerCase().split(':')[0] ?? '';
  return name.replace(/[^a-z0-9]/g, '').replace(/(?<=.)(error|exception)$/, '');
}

/** With no `request`, none of the words count as the provider's own. */
export function readEvidence(reply: Extract<RawError, { kind: 'reply' }>, request?: Body): Evidence {
  const guard = new EchoGuard(request, !KEY_REFUSED.has(reply.status));
  const whole = unframe(reply.body);
  const start = typeof whole === 'string' ? startOfJson(whole) : undefined;
  const layers = peel(openEnvelope(start ?? whole), guard);
  const told = layers.flatMap((layer) => layer.messages);
  // An envelope of an unknown shape is read as text, unless it may be an answer.
  if (told.length === 0 && reply.status >= 400 && !reply.body.trimStart().startsWith('<'))
    told.push(reply.body);
  const messages = [...new Set(told.map(shorten))].filter(Boolean).slice(0, MAX_MESSAGES);
  const codes = [
    ...Object.entries(reply.headers).map(([name, value = []]) => (name.endsWith('-errortype') ? value : [])),
    ...layers.map((layer) => layer.codes),
  ].flat();
  const innermost = layers.findLast((layer) => layer.messages.length > 0);
  const chief = shorten(chiefMessage(innermost) ?? messages[0] ?? '');

  return {
    status: Number(codes.findLast((code) => /^[45]\d\d$/.test(code)) ?? reply.status),
    message: chief || silenceOf(reply.status),
    quotesRequest: () => chief !== '' && guard.mayQuote(chief),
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

function silenceOf(status: number): string {
  return status === 404
    ? 'The provider answered 404 with no message, so the path may be wrong rather than the model. Check its base_url.'
    : `The provider reported an error with no message (status ${status}).`;
}

const shorten = (message: string) => squeeze(message.slice(0, MAX_MESSAGE_CHARS));

/** OpenRouter's own message says only that its provider had one. */
function chiefMessage(layer: Envelope | undefined): string | undefined {
  return layer?.fields.has('raw') ? layer.messages.at(-1) : layer?.messages[0];
}

/** The errors within errors, outermost first. One that the caller wrote stays shut. */
function peel(outer: Envelope, guard: EchoGuard): Envelope[] {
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
