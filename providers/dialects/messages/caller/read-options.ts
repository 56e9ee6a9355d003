import {
  BadRequest,
  type Body,
  EFFORTS,
  type Effort,
  type Format,
  isObject,
  type Options,
} from '../../../../src/core/index.js';
import { asList, asNumber, asObject, asString, optional } from '../../common/checks.js';
import { effortOfBudget } from '../../common/efforts.js';
import { objectAt } from '../fields.js';

export function readOptions(body: Body): Options {
  const number = (name: string) => optional(asNumber, body.get(name), name);
  const choice = optional(asObject, body.get('tool_choice'), 'tool_choice') ?? { type: 'auto' };
  const { user_id: user } = objectAt(body, 'metadata');
  return {
    toolChoice: readChoice(choice.type, choice.name),
    parallelTools: choice.disable_parallel_tool_use !== true,
    stop: asList(body.get('stop_sequences') ?? [], 'stop_sequences').map((stop) =>
      asString(stop, 'stop_sequences[]'),
    ),
    format: readFormat(body),
    maxTokens: number('max_tokens'),
    ...readThinking(body),
    temperature: number('temperature'),
    topP: number('top_p'),
    topK: number('top_k'),
    user: typeof user === 'string' ? user : undefined,
    cache: optional(asObject, body.get('cache_control'), 'cache_control'),
  };
}

function readChoice(type: unknown, name: unknown): Options['toolChoice'] {
  if (type === 'auto' || type === 'none') return type;
  if (type === 'any') return 'required';
  if (type === 'tool') return { name: asString(name, 'tool_choice.name') };
  throw new BadRequest('"tool_choice.type" must be auto, any, tool or none.');
}

/** Stands for "any JSON object", which a target's `params` can ask for and this API cannot. Told by its identity. */
export const ANY_JSON = { type: 'object' };

/** `output_format` is the older name. */
export function readFormat(body: Body): Format | undefined {
  const format = objectAt(body, 'output_config').format ?? body.get('output_format');
  if (!isObject(format)) return undefined;
  return format.schema === ANY_JSON ? {} : { schema: asObject(format.schema, 'output_config.format.schema') };
}

export const effortIn = (config: unknown): Effort | undefined =>
  EFFORTS.find((known) => isObject(config) && known === config.effort);

function readThinking(body: Body): Pick<Options, 'effort' | 'thinkingBudget'> {
  const { type, budget_tokens: given } = objectAt(body, 'thinking');
  const effort = effortIn(body.get('output_config'));
  if (type === 'disabled') return { effort: 'none' };
  const budget = optional(asNumber, given, 'thinking.budget_tokens');
  if (budget === undefined) return { effort: effort ?? (type === 'adaptive' ? 'high' : undefined) };
  return { effort: effort ?? effortOfBudget(budget), thinkingBudget: budget };
}
