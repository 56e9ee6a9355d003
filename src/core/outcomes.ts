// The words for how requests, attempts and answers end. The package's public types use them, so nothing is imported.

export type Outcome = 'success' | 'client_error' | 'failed' | 'cancelled';

export const REASONS = [
  'rate_limit',
  'auth',
  'billing',
  'forbidden',
  'overloaded',
  'server_error',
  'connection',
  'empty_reply',
  'no_answer',
  'repetition',
  'leaked_tool_call',
  'malformed_tool_call',
  'timeout',
  'upstream_rate_limit',
  'model_not_found',
  'tls',
  'context_overflow',
  'payload_too_large',
  'reply_too_large',
  'output_cap',
  'unsupported_parameter',
  'thinking_exhausted',
  'unproven_join',
  'bad_request',
  'content_policy',
] as const;

export type Reason = (typeof REASONS)[number];

/** Why a target was passed over: a failure's reason, or one of these. */
export const SKIP_REASONS = ['unsupported', 'limit', 'disabled', 'degraded'] as const;
export type SkipReason = Reason | (typeof SKIP_REASONS)[number];

export const RESCUES = [
  'repair_params',
  'continuation',
  'resume',
  'compression',
  'repair_tool_calls',
  'hedge',
  'image_placeholders',
] as const;

export type Rescue = (typeof RESCUES)[number];

/**
 * Why the model stopped. `paused` wants the turn sent back to go on. `overflow` is the context window
 * running out. A reason that says generation failed is an `error` event instead.
 */
export type Finish = 'stop' | 'tool_calls' | 'length' | 'overflow' | 'paused' | 'content_filter';
