import { modelNamed } from '../../../providers/models.js';
import { isMapping } from '../../config/tree.js';
import type { Family } from '../../core/index.js';
import type { Providers } from './providers.js';
import { compact, respelt, type Section, seconds } from './section.js';

/** One entry of `model_list`. */
export interface Deployment {
  readonly name: string;
  readonly target: Record<string, unknown>;
  /** Among those of one name, the lowest goes first. */
  readonly order: number;
}

const REQUEST_FIELDS =
  /^(?:temperature|top_[pk]|max_(?:completion_)?tokens|stop|seed|(?:frequency|presence)_penalty|logit_bias|reasoning(?:_effort)?|thinking|verbosity|response_format|service_tier|parallel_tool_calls|dimensions|encoding_format|voice|size|quality|language|web_search_options)$/;
/** LiteLLM's name for the API that is used, which stands between the prefix and the model. */
const API = /^(responses|converse|invoke|chat_completions)\//;
/** The provider that LiteLLM assumes for a name with no prefix. */
const MAKERS: Partial<Record<Family, string>> = { claude: 'anthropic', gemini: 'vertex_ai' };
const MODES: Record<string, string[]> = {
  audio_speech: ['speech'],
  audio_transcription: ['transcriptions', 'translations'],
  rerank: ['rerank'],
  moderation: ['moderations'],
  completion: ['completions'],
  responses: ['responses'],
};

export function deploymentOf(entry: Section, providers: Providers): Deployment | undefined {
  const name = entry.text('model_name');
  const params = entry.section('litellm_params');
  const info = entry.section('model_info');
  const { prefix, api, model } = split(params.text('model') ?? '', params.text('custom_llm_provider'));
  const provider = name && model && prefix !== '*' ? providers.add(prefix, params, model) : undefined;
  if (!name || !provider) {
    const why =
      name && model
        ? `There is no preset for "${prefix}". If it speaks OpenAI's API, add a provider with its \`base_url\`.`
        : 'It needs a `model_name` and a `model`.';
    entry.discard();
    entry.lose('', `${name ? `"${name}"` : 'This model'} is left out. ${why}`);
    return undefined;
  }
  const mode = info.text('mode') ?? '';
  if (mode.startsWith('image') && /^(?:gemini|vertex|bedrock)/.test(prefix))
    info.lose('mode', `Images are asked for in OpenAI's API alone, which ${prefix} does not serve.`);
  const body = respelt(params.take('extra_body'));
  const fields = params.names
    .filter((field) => REQUEST_FIELDS.test(field))
    .map((field) => [field, respelt(params.take(field))]);
  const dropped = params.list('additional_drop_params').map((field) => [String(field), null]);
  params.take('drop_params');
  const baseModel = info.text('base_model') ?? params.text('base_model');
  const target = compact({
    provider,
    model,
    base_model: baseModel && split(baseModel, undefined).model,
    endpoints: api === 'responses' ? MODES.responses : Object.hasOwn(MODES, mode) ? MODES[mode] : undefined,
    weight: params.number('weight') || undefined,
    default_params: compact({ ...Object.fromEntries(fields), ...(isMapping(body) && body) }),
    params: compact(Object.fromEntries(dropped)),
    timeouts: compact({
      response: seconds(params.number('timeout', 'request_timeout')),
      first_token: seconds(params.number('stream_timeout')),
    }),
    context_window: info.number('max_input_tokens') || undefined,
    capabilities: compact({
      tools: info.take('supports_function_calling'),
      vision: info.take('supports_vision'),
      json_schema: info.take('supports_response_schema'),
    }),
    price: priceOf(params, info),
  }) as Deployment['target'];
  return { name, target, order: params.number('order') ?? Number.POSITIVE_INFINITY };
}

function split(written: string, given: string | undefined) {
  const [, first, rest = written] = /^([^/]+)\/(.+)$/.exec(written) ?? [];
  const family = written === '*' ? '*' : (MAKERS[modelNamed(written).family] ?? 'openai');
  const prefix = given ?? first ?? family;
  const name = first === prefix ? rest : written;
  return { prefix, api: API.exec(name)?.[1], model: name.replace(API, '') };
}

function priceOf(...sections: Section[]): Record<string, unknown> | undefined {
  const perMillion = (name: string) => {
    const cost = sections.map((section) => section.number(name)).find((cost) => cost !== undefined);
    return cost === undefined ? undefined : Number((cost * 1e6).toPrecision(12));
  };
  const [input, output, cached_input] = [
    'input_cost_per_token',
    'output_cost_per_token',
    'cache_read_input_token_cost',
  ].map(perMillion);
  return input === undefined && output === undefined
    ? undefined
    : compact({ input: input ?? 0, cached_input, output: output ?? 0 });
}
