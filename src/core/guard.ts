// A guard checks a request's texts before they leave. Its request and verdict are LiteLLM's generic guardrail API.
import type { JsonObject } from './json/value.js';

export interface GuardRequest {
  readonly input_type: 'request';
  /** The instructions first, and then the conversation in order. */
  readonly texts: string[];
  /** The name that the caller asked for. */
  readonly model: string;
  /** The request's id. */
  readonly litellm_call_id: string;
  /** The conversation's id, or else the request's. */
  readonly litellm_trace_id: string;
  /** The names of the client and of the end user. */
  readonly request_data: { readonly user_api_key_alias: string; readonly user_api_key_end_user_id?: string };
  readonly additional_provider_specific_params: JsonObject;
  /** A conversation in the shape of Chat Completions, whatever the caller's dialect. */
  readonly structured_messages?: JsonObject[];
  readonly tools?: JsonObject[];
  readonly tool_calls?: JsonObject[];
  /** URLs, or data URLs. */
  readonly images?: string[];
}

export type GuardVerdict =
  | { action: 'NONE' }
  | { action: 'BLOCKED'; blocked_reason?: string }
  /** It has one text for each in the request, in the same order. */
  | { action: 'GUARDRAIL_INTERVENED'; texts: string[] };

/** The signal aborts when the time is up, or the caller has gone. */
export type GuardFunction = (
  request: GuardRequest,
  options: { signal: AbortSignal },
) => GuardVerdict | Promise<GuardVerdict>;

export interface GuardService {
  readonly url: string;
  readonly headers: Readonly<Record<string, string>>;
}

export interface Guard {
  readonly checker: GuardService | GuardFunction;
  readonly params: JsonObject;
  readonly timeoutMs: number;
  /** A request that it cannot check goes on unchecked. */
  readonly failsOpen: boolean;
}
