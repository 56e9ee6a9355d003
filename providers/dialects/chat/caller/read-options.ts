import { type Body, EFFORTS, type Format, isObject, type Options } from '../../../../src/core/index.js';
import { asList, asNumber, asObject, asString, optional, quoted } from '../../common/checks.js';
import type { Losses } from '../../common/vocabulary.js';
import { stringOr } from '../fields.js';

export function readOptions(body: Body, losses: Losses): Omit<Options, 'toolChoice'> {
  const number = (name: string) => optional(asNumber, body.get(name), name);
  const stop = body.get('stop') ?? [];
  const cache = body.get('cache_control');
  return {
    ...readThinking(body, losses),
    parallelTools: body.get('parallel_tool_calls') !== false,
    stop: (typeof stop === 'string' ? [stop] : asList(stop, 'stop'))
      .map((item) => asString(item, 'stop[]'))
      .filter(Boolean),
    format: readFormat(body, losses),
    maxTokens: number('max_completion_tokens') ?? number('max_tokens'),
    verbosity: stringOr(body.get('verbosity')) || undefined,
    temperature: number('temperature'),
    topP: number('top_p'),
    topK: number('top_k'),
    seed: number('seed'),
    presencePenalty: number('presence_penalty'),
    frequencyPenalty: number('frequency_penalty'),
    user: stringOr(body.get('safety_identifier') ?? body.get('user')) || undefined,
    cache: isObject(cache) ? cache : undefined,
  };
}

export function readFormat(body: Body, losses?: Losses): Format | undefined {
  const format = optional(asObject, body.get('response_format'), 'response_format');
  if (!format || format.type === 'text') return undefined;
  if (format.type === 'json_object') return {};
  if (asString(format.type, 'response_format.type') !== 'json_schema') {
    losses?.need(`a response format of type ${quoted(format.type)}`);
    return undefined;
  }
  const where = 'response_format.json_schema';
  const { schema, description, name, strict } = asObject(format.json_schema, where);
  const given = optional(asObject, schema, `${where}.schema`);
  return {
    schema: given && typeof description === 'string' ? { description, ...given } : given,
    name: stringOr(name) || undefined,
    strict: strict === true,
  };
}

/** Chat callers also use Anthropic's `thinking`, and Groq's effort `default`. */
function readThinking(body: Body, losses: Losses): Pick<Options, 'effort' | 'thinkingBudget'> {
  const thinking = optional(asObject, body.get('thinking'), 'thinking');
  if (thinking?.type === 'disabled') return { effort: 'none' };
  const given = optional(asString, body.get('reasoning_effort'), 'reasoning_effort') ?? (thinking && 'high');
  const effort = EFFORTS.find((known) => known === given);
  if (given && given !== 'default' && !effort) losses.need(`a reasoning_effort of ${quoted(given)}`);
  return { effort, thinkingBudget: optional(asNumber, thinking?.budget_tokens, 'thinking.budget_tokens') };
}
