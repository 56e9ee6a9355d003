import type { SpentPlan } from './callers-key.js';
import type { Reason } from './outcomes.js';

const oneOf = (...reasons: Reason[]) => {
  const set = new Set<string | undefined>(reasons);
  return (reason: string | undefined): boolean => set.has(reason);
};

/** Waiting will not mend the key; its owner has to. */
export const killsKey = oneOf('auth', 'billing', 'forbidden');
/** Another key may do better. */
export const blamesKey = oneOf('rate_limit', 'auth', 'billing', 'forbidden');
/** The same call may do better in a moment. */
export const isTransient = oneOf(
  'overloaded',
  'server_error',
  'connection',
  'empty_reply',
  'no_answer',
  'leaked_tool_call',
  'malformed_tool_call',
);
/** The target answered, and what its model said is no answer. */
export const isFlaw = oneOf('no_answer', 'repetition', 'leaked_tool_call', 'malformed_tool_call');
/** The model chose to say nothing, which can be right. */
export const isSilence = oneOf('empty_reply', 'no_answer');
/** The target itself is unwell. */
export const isOutage = oneOf('overloaded', 'server_error', 'connection', 'empty_reply', 'timeout', 'tls');
/** No target is expected to take this request. */
export const isMistake = oneOf('bad_request', 'content_policy');
/** This request does not suit this target, though it may suit another. */
export const isMisfit = oneOf(
  'context_overflow',
  'payload_too_large',
  'reply_too_large',
  'output_cap',
  'unsupported_parameter',
  'thinking_exhausted',
);

/** Header names are in lower case. */
export type HeaderMap = Readonly<Record<string, string | string[] | undefined>>;

export function headerOf(headers: HeaderMap, name: string): string | undefined {
  const value = headers[name];
  return Array.isArray(value) ? value[0] : value;
}

/** What went wrong with an attempt, as it was seen. Its text holds no key. */
export type RawError =
  /** An error status, or an error inside a 200 or one of its events. The body is decoded. */
  | { kind: 'reply'; status: number; headers: HeaderMap; body: string }
  /** `code` is that of Node or undici, such as `ECONNRESET`. */
  | { kind: 'network'; code: string; message: string }
  /** Something the relay found for itself, such as a deadline passed or a stream cut short. */
  | ({ kind: 'detected' } & Pick<
      Failure,
      | 'reason'
      | 'message'
      | 'isModelsOwn'
      | 'injected'
      | 'window'
      | 'promptTokens'
      | 'wasCut'
      | 'isUnreachable'
    >);

export const detected = (reason: Reason, message: string): RawError => ({
  kind: 'detected',
  reason,
  message,
});

/** Thrown while a reply is read, to fail its attempt. A string is the provider's own error text. */
export class ReplyError extends Error {
  constructor(readonly fault: RawError | string) {
    super('The reply is no answer.');
  }
}

/** What a fault means. */
export interface Failure {
  reason: Reason;
  /** The provider's own words where it gave any. May echo the prompt. */
  message: string;
  /** The provider's status and body, where it replied. */
  status?: number;
  body?: string;
  retryAfterMs?: number;
  /** The context window that the error names, and its count of the prompt alone. */
  window?: number;
  promptTokens?: number;
  /** The server did not refuse the prompt, but cut it down to about `window` tokens and answered that. */
  wasCut?: boolean;
  /** The most output tokens that would have been accepted. */
  outputCap?: number;
  /** The cap is what the prompt left of the window, so it says nothing about other requests. */
  capDependsOnPrompt?: boolean;
  /** The top-level field that was refused, and the one to use instead. */
  parameter?: string;
  replacement?: string;
  /** Set on a rate limit that is a subscription's allowance. */
  spentPlan?: SpentPlan;
  /** No connection was made, so the provider never saw the request. */
  isUnreachable?: boolean;
  /** The provider says that the account, and not this request, is what is `forbidden`. */
  isOfAccount?: boolean;
  /** A pooled socket was dead before the provider said a word. */
  staleSocket?: boolean;
  /** Whether `message` may repeat words of the request. Only `false` says that it surely does not. */
  quotesRequest?: boolean;
  /** No rule knew this refusal, and the provider did not call it the caller's mistake. */
  isGuess?: boolean;
  /** The model answered, and got it wrong or said nothing. That is no sign of an outage. */
  isModelsOwn?: boolean;
  /** Made up by a drill. */
  injected?: boolean;
}

/** A prompt's tokens, and the most that would have been taken. */
export interface Overflow {
  readonly tokens: number;
  readonly window: number;
}

/** An error for the caller. */
export interface ErrorResponse {
  status: number;
  code: string;
  message: string;
  param?: string;
  /** The provider's own error, to send instead of ours if it has the caller's shape. */
  body?: string;
  /** Set with the code `context_length_exceeded`. */
  overflow?: Overflow;
  retryAfterMs?: number;
  /** Set on a refusal by the caller's own account. These go out with it, and its `body` goes exactly as it is. */
  accountHeaders?: readonly (readonly [name: string, value: string])[];
  /** The targets that might have stood in for one in trouble, by id, and what each could not take. */
  unable?: readonly { readonly target: string; readonly lacks: string }[];
  /** Trying again would only repeat the work: SDKs are told not to. */
  final?: boolean;
}
