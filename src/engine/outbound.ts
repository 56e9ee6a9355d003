import { type Attempt, type Call, headerOf, type Provider, type Translator } from '../core/index.js';
import { type Dispatch, post } from '../transport/transport.js';
import { withReasoningField } from './reasoning-field.js';
import type { Run } from './run.js';

/** The caller's headers that go upstream. `forward_headers` adds to them. */
const FORWARDED = [
  'user-agent',
  'openai-beta',
  'anthropic-beta',
  'http-referer',
  'x-title',
  'x-client-request-id',
  'traceparent',
  'tracestate',
];

// A shorter key is a placeholder, and hiding it would mangle ordinary words.
const SHORTEST_SECRET = 12;
// Some JSON writers escape the `+` or `=` of a base64 key. An escaped backslash is matched to step over it.
const NEEDLESS_ESCAPE = /\\\\|\\u00(2[b-f]|3d|5f)/gi;

export interface Outgoing {
  dispatch: Dispatch;
  translator: Translator | undefined;
  /** The stream will report usage that the caller may not have asked for. */
  addsUsage: boolean;
}

export function outgoing(run: Run, { target, key, body }: Attempt): Outgoing {
  const { call, notes, now } = run;
  const { provider } = target;
  const endpoint = call.endpoint.name;
  const limitNameIsKnown =
    call.route.repairParams && run.state.lesson(target, 'params', now)?.renamed !== undefined;
  const { stream } = call;
  const request = provider.wire.request({
    endpoint,
    stream,
    body,
    target,
    key,
    notes,
    now,
    limitNameIsKnown,
  });
  const { headers, translator } = request;
  headers['content-type'] = 'application/json';
  forward(call, FORWARDED, headers);
  forward(call, target.forwardHeaders, headers);
  Object.assign(headers, provider.headers);
  const movesThoughts = call.route.reasoning === 'field' && endpoint === 'chat';
  return {
    dispatch: post(provider.origin, request.path, headers, request.body),
    translator: movesThoughts ? withReasoningField(translator) : translator,
    addsUsage: provider.streamUsage || translator !== undefined,
  };
}

function forward(call: Call, names: readonly string[], headers: Record<string, string>): void {
  for (const name of names) {
    const value = headerOf(call.headers, name);
    if (value !== undefined) headers[name] ??= value;
  }
}

/** Takes the provider's secrets out of text that came from it. */
export function redact(text: string, { target: { provider }, key }: Attempt): string {
  let clean = text.replace(NEEDLESS_ESCAPE, (whole, hex) =>
    hex ? Buffer.from(hex, 'hex').toString() : whole,
  );
  for (const secret of [key.secret, ...secretsOf(provider)]) {
    if (secret.length < SHORTEST_SECRET) continue;
    const spellings = new Set([secret, encodeURIComponent(secret), secret.replaceAll('/', '\\/')]);
    for (const spelling of spellings) clean = clean.replaceAll(spelling, '[redacted]');
  }
  return clean;
}

function secretsOf({ keys, headers, query }: Provider): string[] {
  const fields = [...Object.entries(headers), ...new URLSearchParams(query)];
  const credentials = fields.filter(([name]) => /key|auth|token|secret/i.test(name));
  return [...keys.map(({ secret }) => secret), ...credentials.map(([, value]) => value.replace(/^\w+ /, ''))];
}
