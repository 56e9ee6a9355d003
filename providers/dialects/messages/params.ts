// A target's `params` in this dialect.
import { type Body, objectOr, type Target, type UpstreamRequest } from '../../../src/core/index.js';
import {
  eachTool,
  formatIn,
  functionOf,
  type ParamRules,
  paramNamed,
  valueAt,
  withoutForeignSampling,
  withValueAt,
} from '../common/params.js';
import { ANY_JSON, readOptions } from './caller/read-options.js';
import { instruct } from './caller/write-prompt.js';
import { objectAt } from './fields.js';
import { samplingOf, thinkingOf } from './settings.js';
import { dropThinking } from './target/edits.js';
import { modelOf } from './target/models.js';
import { enforceable } from './target/schema.js';

const JSON_ONLY = 'Answer with one valid JSON object and nothing else: no code fence, and no remark.';
const SAMPLING = ['temperature', 'top_p', 'top_k'];
const SHARED = new Set([
  ...SAMPLING,
  'max_tokens',
  'thinking',
  'tools',
  'tool_choice',
  'cache_control',
  'messages',
]);

function choiceOf(given: unknown): unknown {
  if (typeof given === 'string') return { type: given === 'required' ? 'any' : given };
  return functionOf(given) ? { type: 'tool', ...functionOf(given) } : given;
}

function setParallelCalls(body: Body, isParallel: unknown): Body {
  const choice = { type: 'auto', ...objectAt(body, 'tool_choice') };
  const mayCall = body.hasItems('tools') && choice.type !== 'none';
  return mayCall ? body.with({ tool_choice: { ...choice, disable_parallel_tool_use: !isParallel } }) : body;
}

const SPELLINGS: ParamRules['spellings'] = {
  max_completion_tokens: { at: ['max_tokens'] },
  stop: { at: ['stop_sequences'], value: (stop) => [stop].flat() },
  user: { at: ['metadata.user_id'] },
  reasoning_effort: { at: ['output_config.effort', 'thinking'] },
  response_format: {
    at: ['output_config.format', 'output_format'],
    value(given) {
      const format = formatIn(given);
      return format && { type: 'json_schema', schema: format.schema ?? ANY_JSON };
    },
  },
  tools: {
    at: ['tools'],
    value: eachTool(({ parameters = { type: 'object' }, ...tool }) => ({
      ...tool,
      input_schema: parameters,
    })),
  },
  tool_choice: { at: ['tool_choice'], value: choiceOf },
  parallel_tool_calls: { at: ['tool_choice.disable_parallel_tool_use'], set: setParallelCalls },
};

export const MESSAGES_PARAMS: ParamRules = {
  spellings: SPELLINGS,
  shares(name, value) {
    if (name === 'service_tier') return value === 'auto' || value === 'standard_only';
    if (name === 'metadata') return Object.keys(objectOr(value)).join() === 'user_id';
    return SHARED.has(name);
  },
};

/** A request to relay, in which the target's params have been set, as its model takes it. */
export function fitParams(upstream: UpstreamRequest): Body {
  const { target } = upstream;
  const body = withoutForeignSampling(upstream, MESSAGES_PARAMS);
  return fitSampling(fitEffort(fitFormat(body, target), target), target);
}

function fitFormat(body: Body, target: Target): Body {
  const { schema } = objectOr(valueAt(body, 'output_config.format'));
  // The API has no mode for JSON without a schema.
  if (schema === ANY_JSON) return instruct(withValueAt(body, 'output_config.format', undefined), JSON_ONLY);
  const own = paramNamed(target, 'response_format')?.options.format?.schema;
  if (!own || schema !== own) return body;
  return withValueAt(body, 'output_config.format', { type: 'json_schema', schema: enforceable(own) ?? own });
}

function fitEffort(body: Body, target: Target): Body {
  const effort = paramNamed(target, 'reasoning_effort');
  if (!effort || effort.value !== valueAt(body, 'output_config.effort')) return body;
  const model = modelOf(target.profile);
  const options = { ...readOptions(body), effort: effort.options.effort };
  const fitted = thinkingOf(options, model, Number(body.get('max_tokens') ?? model.maxOutput));
  const thinking = body.get('thinking') ?? fitted.thinking;
  const edited = withValueAt(body, 'output_config.effort', fitted.effort).with({ thinking: thinking ?? {} });
  return thinking ? edited : dropThinking(edited);
}

/** Claude refuses a temperature while it thinks, so a default one would fail every request of an agent. */
function fitSampling(body: Body, target: Target): Body {
  const model = modelOf(target.profile);
  if (
    !model.isClaude ||
    ![...SAMPLING, 'thinking', 'reasoning_effort'].some((name) => paramNamed(target, name))
  )
    return body;
  const thinks = (objectAt(body, 'thinking').type ?? 'disabled') !== 'disabled';
  const none = { temperature: undefined, top_p: undefined, top_k: undefined };
  return body.with({ ...none, ...samplingOf(readOptions(body), model, thinks, target) });
}
