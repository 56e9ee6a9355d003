// A target's `params` in this dialect.
import type { Body, JsonObject, Target } from '../../../src/core/index.js';
import { eachTool, functionOf, objectOr, paramMap, withValueAt } from '../common/params.js';
import { formatIn, type OwnParams } from '../common/with-params.js';
import { readFormat, readOptions } from './caller/read-options.js';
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

function serialChoice(isParallel: unknown, body: Body): unknown {
  const choice = { type: 'auto', ...objectAt(body, 'tool_choice') };
  const mayCall = body.hasItems('tools') && choice.type !== 'none';
  return mayCall ? { ...choice, disable_parallel_tool_use: !isParallel } : body.get('tool_choice');
}

const written = paramMap({
  max_completion_tokens: { at: ['max_tokens'] },
  stop: { at: ['stop_sequences'], value: (stop) => [stop].flat() },
  user: { at: ['metadata.user_id'] },
  reasoning_effort: { at: ['output_config.effort', 'thinking'] },
  response_format: {
    at: ['output_config.format', 'output_format'],
    value(given) {
      const format = formatIn(given);
      return format && { type: 'json_schema', schema: format.schema ?? { type: 'object' } };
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
});

export const messagesParams: typeof written = {
  has: (body, name) =>
    name === 'parallel_tool_calls'
      ? 'disable_parallel_tool_use' in objectAt(body, 'tool_choice')
      : written.has(body, name),
  set: (body, name, value) =>
    name === 'parallel_tool_calls'
      ? body.with({ tool_choice: serialChoice(value ?? true, body) })
      : written.set(body, name, value),
};

function fitFormat(body: Body, given: unknown): Body {
  if (!given || !readFormat(body)) return body;
  const schema = formatIn(given)?.schema;
  if (schema)
    return withValueAt(body, 'output_config.format', {
      type: 'json_schema',
      schema: enforceable(schema) ?? schema,
    });
  // The API has no mode for JSON without a schema.
  return instruct(withValueAt(body, 'output_config.format', undefined), JSON_ONLY);
}

function fitEffort(body: Body, params: JsonObject, { profile }: Target): Body {
  if (!params.reasoning_effort) return body;
  const model = modelOf(profile);
  const fitted = thinkingOf(readOptions(body), model, Number(body.get('max_tokens') ?? model.maxOutput));
  const thinking = params.thinking ?? fitted.thinking;
  const edited = withValueAt(body, 'output_config.effort', fitted.effort).with({ thinking: thinking ?? {} });
  return thinking ? edited : dropThinking(edited);
}

/** Claude refuses a temperature while it thinks, so a default one would fail every request of an agent. */
function fitSampling(body: Body, params: JsonObject, target: Target): Body {
  const model = modelOf(target.profile);
  if (!model.isClaude || ![...SAMPLING, 'thinking', 'reasoning_effort'].some((name) => name in params))
    return body;
  const thinks = (objectAt(body, 'thinking').type ?? 'disabled') !== 'disabled';
  const none = { temperature: undefined, top_p: undefined, top_k: undefined };
  return body.with({ ...none, ...samplingOf(readOptions(body), model, thinks, target) });
}

export const ownParams: OwnParams = {
  shares(name, value) {
    if (name === 'service_tier') return value === 'auto' || value === 'standard_only';
    if (name === 'metadata') return Object.keys(objectOr(value)).join() === 'user_id';
    return SHARED.has(name);
  },
  fit: (body, params, { target }) =>
    fitSampling(fitEffort(fitFormat(body, params.response_format), params, target), params, target),
};
