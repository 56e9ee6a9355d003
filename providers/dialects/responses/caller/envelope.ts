// The response object around an answer's items.
import {
  type Body,
  type ErrorResponse,
  type Finish,
  type JsonObject,
  objectOr,
  objectsIn,
  type Usage,
} from '../../../../src/core/index.js';
import { openAiError } from '../../common/errors.js';
import { stringOr } from '../items.js';

/** The settings that a response repeats, each with its value where the request has none. */
const ECHOED = Object.entries({
  background: false,
  frequency_penalty: 0,
  instructions: null,
  max_output_tokens: null,
  max_tool_calls: null,
  metadata: {},
  parallel_tool_calls: true,
  presence_penalty: 0,
  previous_response_id: null,
  prompt_cache_key: null,
  safety_identifier: null,
  service_tier: 'default',
  store: true,
  temperature: 1,
  tool_choice: 'auto',
  top_logprobs: 0,
  top_p: 1,
  truncation: 'disabled',
  user: null,
});

/** Open Responses requires these fields of each function that a response repeats. */
const echoedTool = (tool: JsonObject) =>
  tool.type === 'function' ? { description: null, parameters: null, strict: false, ...tool } : tool;

export const settingsOf = (body: Body): JsonObject => ({
  ...Object.fromEntries(ECHOED.map(([name, otherwise]) => [name, body.get(name) ?? otherwise])),
  tools: objectsIn(body.get('tools')).map(echoedTool),
  reasoning: { effort: null, summary: null, ...objectOr(body.get('reasoning')) },
  text: { format: { type: 'text' }, ...objectOr(body.get('text')) },
});

export const IN_PROGRESS = {
  status: 'in_progress',
  completed_at: null,
  error: null,
  incomplete_details: null,
  output: [],
  usage: null,
};

export function endingOf(reason: Finish, at: number): JsonObject & { status: string } {
  if (reason === 'stop' || reason === 'tool_calls') return { status: 'completed', completed_at: at };
  const why = reason === 'content_filter' ? reason : 'max_output_tokens';
  return { status: 'incomplete', incomplete_details: { reason: why } };
}

export const usageOf = ({ prompt, completion, cached, cacheWrite, reasoning }: Usage): JsonObject => ({
  input_tokens: prompt,
  input_tokens_details: { cached_tokens: cached, ...(cacheWrite > 0 && { cache_write_tokens: cacheWrite }) },
  output_tokens: completion,
  output_tokens_details: { reasoning_tokens: reasoning },
  total_tokens: prompt + completion,
});

/** An error inside a stream has no status or headers, so its code and words must say whether to retry, and when. */
export function streamError(failure: ErrorResponse) {
  const own = openAiError(failure);
  const isLimit = failure.status === 429 && own.code !== 'insufficient_quota';
  const wait =
    isLimit && failure.retryAfterMs ? ` Please try again in ${Math.ceil(failure.retryAfterMs / 1000)}s.` : '';
  return {
    type: stringOr(own.type, 'server_error'),
    code: isLimit ? 'rate_limit_exceeded' : stringOr(own.code, failure.code),
    message: `${own.message}${wait}`,
    param: stringOr(own.param, null),
  };
}
