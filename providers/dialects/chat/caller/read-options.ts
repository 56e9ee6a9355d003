import {
  type Body,
  EFFORTS,
  type Format,
  isObject,
  type Options,
  objectOr,
} from '../../../../src/core/index.js';
import { asList, asNumber, asObject, asString, optional, quoted } from '../../common/checks.js';
import { choicesOf, stringOr } from '../fields.js';

const OWN_FIELDS = ['logprobs', 'top_logprobs', 'web_search_options', 'moderation'];

export function readOptions(body: Body, needs: Set<string>): Omit<Options, 'toolChoice'> {
  noteOwnFeatures(body, needs);
  const number = (name: string) => optional(asNumber, body.get(name), name);
  const stop = body.get('stop') ?? [];
  const cache = body.get('cache_control');
  return {
    ...readThinking(body, needs),
    parallelTools: body.get('parallel_tool_calls') !== false,
    stop: (typeof stop === 'string' ? [stop] : asList(stop, 'stop'))
      .map((item) => asString(item, 'stop[]'))
      .filter(Boolean),
    format: readFormat(body, needs),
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

function noteOwnFeatures(body: Body, needs: Set<string>): void {
  const modalities = body.get('modalities');
  if (choicesOf(body) > 1) needs.add('n above 1');
  if (body.get('audio') || (Array.isArray(modalities) && modalities.some((kind) => kind !== 'text')))
    needs.add('output other than text');
  if (Object.keys(objectOr(body.get('logit_bias'))).length > 0) needs.add('logit_bias');
  for (const name of OWN_FIELDS) if (body.get(name)) needs.add(name);
}

export function readFormat(body: Body, needs?: Set<string>): Format | undefined {
  const format = optional(asObject, body.get('response_format'), 'response_format');
  if (!format || format.type === 'text') return undefined;
  if (format.type === 'json_object') return {};
  if (asString(format.type, 'response_format.type') !== 'json_schema') {
    needs?.add(`a response format of type ${quoted(format.type)}`);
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
function readThinking(body: Body, needs: Set<string>): Pick<Options, 'effort' | 'thinkingBudget'> {
  const thinking = optional(asObject, body.get('thinking'), 'thinking');
  if (thinking?.type === 'disabled') return { effort: 'none' };
  const given = optional(asString, body.get('reasoning_effort'), 'reasoning_effort') ?? (thinking && 'high');
  const effort = EFFORTS.find((known) => known === given);
  if (given && given !== 'default' && !effort) needs.add(`a reasoning_effort of ${quoted(given)}`);
  return { effort, thinkingBudget: optional(asNumber, thinking?.budget_tokens, 'thinking.budget_tokens') };
}
