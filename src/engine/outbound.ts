import { type Attempt, type Call, headerOf, type Translator } from '../core/index.js';
import { type Dispatch, post } from '../transport/transport.js';
import { withReasoningField } from './reasoning-field.js';
import type { Run } from './request-state.js';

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

export interface Outgoing {
  dispatch: Dispatch;
  translator: Translator | undefined;
  /** The stream will report usage that the caller may not have asked for. */
  addsUsage: boolean;
}

export function outgoing(run: Run, { target, key, body }: Attempt): Outgoing {
  const { call, sessionData, now } = run;
  const { provider } = target;
  const endpoint = call.endpoint.name;
  const limitNameIsKnown =
    call.route.repairParams && run.state.learned(target, 'params', now)?.renamed !== undefined;
  const { stream } = call;
  const request = provider.wire.request({
    endpoint,
    stream,
    body,
    target,
    key,
    sessionData,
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
