// How a dialect other than chat takes a target's `params` from a request.
import {
  type Body,
  type Format,
  isObject,
  type JsonObject,
  type Options,
  type Outbound,
  type TargetDialect,
} from '../../../src/core/index.js';
import { addParams, hasParams, objectOr, paramsIn } from './params.js';

/** The fields that a translation reads, and writes as the model takes them. */
const TRANSLATED = new Set(
  `max_tokens max_completion_tokens temperature top_p top_k stop seed presence_penalty frequency_penalty
  reasoning_effort thinking verbosity response_format user safety_identifier tools tool_choice parallel_tool_calls
  cache_control safety_settings cached_content messages`.split(/\s+/),
);

/** The rest of chat's fields. Any name that is in neither list is taken for one of the target's own. */
const UNTRANSLATED = new Set(
  `n logprobs top_logprobs logit_bias modalities audio prediction web_search_options moderation stream_options
  functions function_call store metadata service_tier prompt_cache_key prompt_cache_retention`.split(/\s+/),
);

export interface OwnParams {
  /** Whether the dialect has this field of chat's, under the same name. */
  shares(name: string, value: unknown): boolean;
  /** Makes a relayed request agree with the fields that were set in it. */
  fit?(body: Body, params: JsonObject, outbound: Outbound): Body;
}

/** A `response_format`. */
export function formatIn(given: unknown): Format | undefined {
  const { type, json_schema: details } = objectOr(given);
  if (type !== 'json_schema') return type === 'json_object' ? {} : undefined;
  return objectOr(details);
}

/** Adds the options that the caller's dialect had no way to say. */
function optionsWith(options: Options, params: JsonObject): Options {
  const number = (value: unknown) => (typeof value === 'number' ? value : undefined);
  const { stop, thinking, verbosity, response_format: format, cache_control: cache } = params;
  const { type, budget_tokens: budget } = objectOr(thinking);
  return {
    ...options,
    stop: options.stop.length > 0 ? options.stop : [stop].flat().filter(Boolean).map(String),
    // A later leg of an answer has had its format taken away.
    format: options.format?.schema && format && !formatIn(format)?.schema ? {} : options.format,
    effort: type === 'disabled' ? 'none' : (options.effort ?? (thinking ? 'high' : undefined)),
    thinkingBudget: options.thinkingBudget ?? number(budget),
    verbosity: options.verbosity ?? (typeof verbosity === 'string' ? verbosity : undefined),
    topK: options.topK ?? number(params.top_k),
    seed: options.seed ?? number(params.seed),
    presencePenalty: options.presencePenalty ?? number(params.presence_penalty),
    frequencyPenalty: options.frequencyPenalty ?? number(params.frequency_penalty),
    cache: options.cache ?? (isObject(cache) ? cache : undefined),
  };
}

/** The dialect, made to send a target's `params` in its own names, and none that it would refuse. */
export function takingParams({ shares, fit }: OwnParams, dialect: TargetDialect): TargetDialect {
  const { relay, translation } = dialect;
  const isOwn = (name: string, value: unknown) =>
    !(TRANSLATED.has(name) || UNTRANSLATED.has(name)) || shares(name, value);

  function relayed(outbound: Outbound): Outbound {
    const params = paramsIn(outbound);
    const foreign = Object.entries(params).filter(([name, value]) => !isOwn(name, value));
    const body = outbound.body.with(Object.fromEntries(foreign.map(([name]) => [name, undefined])));
    return { ...outbound, body: fit?.(body, params, outbound) ?? body };
  }

  return {
    ...dialect,
    relay: relay && ((outbound) => relay(hasParams(outbound) ? relayed(outbound) : outbound)),
    translation: translation && {
      ...translation,
      *write(prompt, outbound) {
        if (!hasParams(outbound)) return yield* translation.write(prompt, outbound);
        const options = optionsWith(prompt.options, paramsIn(outbound));
        const written = yield* translation.write({ ...prompt, options }, outbound);
        const takes = (name: string, value: unknown) => !TRANSLATED.has(name) && isOwn(name, value);
        return { ...written, body: addParams(written.body, outbound, takes) };
      },
    },
  };
}
