// A target's `params`, whose names are this dialect's own.
import type { Body, Outbound, ParamMap } from '../../../src/core/index.js';
import { addParams, hasParams, paramsIn } from '../common/params.js';
import { LIMIT_FIELDS } from './fields.js';

const LIMITS: readonly string[] = LIMIT_FIELDS;
const SYNONYMS = [LIMITS, ['reasoning_effort', 'thinking', 'reasoning'], ['user', 'safety_identifier']];

export const chatParams: ParamMap = {
  has: (body, name) =>
    (SYNONYMS.find((names) => names.includes(name)) ?? [name]).some((each) => body.get(each) != null),
  // A body with both names for the token limit is refused.
  set: (body, name, value) =>
    body.with({
      ...(LIMITS.includes(name) && { max_tokens: undefined, max_completion_tokens: undefined }),
      [name]: value,
    }),
};

/** A translated request with the fields that a chat caller's would have had. */
export function withTargetParams(translated: Body, outbound: Outbound): Body {
  if (!hasParams(outbound)) return translated;
  const { thinking, reasoning, reasoning_effort: effort, response_format: format } = paramsIn(outbound);
  const body = translated.with({
    ...((thinking || reasoning || effort) !== undefined && { reasoning_effort: undefined }),
    // A later leg of an answer has had its format taken away.
    ...(format !== undefined && translated.has('response_format') && { response_format: format }),
  });
  // A rescue may have changed these, so the translation has the last word on them.
  const settled = [...LIMITS, 'response_format', 'tools', 'tool_choice', 'messages'];
  return addParams(body, outbound, (name) => !settled.includes(name));
}
