import { modelNamed } from '../../../providers/models.js';
import { isMapping } from '../../config/tree.js';
import type { Family } from '../../core/index.js';
import type { MEASURES } from './groups.js';
import type { Guardrails } from './guardrails.js';
import { kindOf, type Providers } from './providers.js';
import { compact, type Fields, isVariable, respelt, type Section, seconds } from './section.js';

/** One entry of `model_list`. */
export interface Deployment {
  readonly name: string;
  readonly kind: 'conversation' | 'embeddings' | 'other';
  readonly target: Fields;
  /** Among those of one name, the lowest goes first. */
  readonly order: number;
  readonly shares: Partial<Record<(typeof MEASURES)[number], number>>;
  readonly tags: readonly string[];
  readonly guardrails: readonly string[];
  /** Its `litellm_params`, for notes. */
  readonly params: Section;
}

const REQUEST_FIELDS =
  /^(?:temperature|top_[pk]|max_(?:completion_)?tokens|stop|seed|(?:frequency|presence)_penalty|logit_bias|reasoning(?:_effort)?|thinking|verbosity|response_format|service_tier|parallel_tool_calls|dimensions|encoding_format|voice|size|quality|language|web_search_options)$/;
/** LiteLLM's names for an API or a family's rules, which stand between the prefix and the model. */
const HINTS =
  /^(?:(?:responses|converse|converse_like|invoke|chat_completions|mantle|gpt5_series|o_series)\/)*/;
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

const SERVED_MODES = ['chat', 'embedding', 'image_generation', 'image_edit', ...Object.keys(MODES)];
/** LiteLLM knows these models' modes without being told. */
const MODES_BY_NAME: [RegExp, string][] = [
  [/(?:^|\/)(?:sora|veo)\b/, 'video_generation'],
  [/realtime/, 'realtime'],
  [/embed/, 'embedding'],
  [/dall-e|imagen|gpt-image/, 'image_generation'],
];

export function deploymentsOf(top: Section, providers: Providers, guardrails: Guardrails): Deployment[] {
  const credentials = new Map(
    top.sections('credential_list').map((entry) => {
      entry.take('credential_info');
      return [entry.text('credential_name'), entry.take('credential_values')];
    }),
  );
  return top.sections('model_list').flatMap((entry) => {
    const params = entry.section('litellm_params');
    const credential = params.text('litellm_credential_name');
    if (credential && !credentials.has(credential))
      return (
        leaveOut(entry, entry.text('model_name'), `Its credential "${credential}" is not in this file.`) ?? []
      );
    if (credential) params.fillFrom(credentials.get(credential));
    return deploymentOf(entry, params, providers, guardrails) ?? [];
  });
}

function leaveOut(entry: Section, name: string | undefined, why: string): undefined {
  entry.discard();
  entry.note('', `${name ? `"${name}"` : 'This model'} is left out. ${why}`);
}

/** A name's provider or route must be known now, so one that a variable holds is read now if it can be. */
function settled(section: Section, field: string, ifUnset: string): string | undefined {
  const written = section.text(field);
  if (!written || !isVariable(written)) return written;
  const variable = written.slice(2, -1);
  const value = process.env[variable]?.trim();
  section.note(
    field,
    value
      ? `The value of ${variable} is written out, and a change to that variable has no effect.`
      : `${variable} is not set. Set it and import again, or ${ifUnset}.`,
  );
  return value || written;
}

function deploymentOf(
  entry: Section,
  params: Section,
  providers: Providers,
  guardrails: Guardrails,
): Deployment | undefined {
  const name = settled(entry, 'model_name', "write the route's name");
  const written = settled(
    params,
    'model',
    "check the target's provider, and give that variable a model with no prefix",
  );
  if (!name || !written) return leaveOut(entry, name, 'It needs a `model_name` and a `model`.');
  const info = entry.section('model_info');
  const { prefix, hints, model } = split(written, params.text('custom_llm_provider'));
  const mode = info.text('mode') ?? MODES_BY_NAME.find(([names]) => names.test(model))?.[1] ?? 'chat';
  if (!SERVED_MODES.includes(mode))
    return leaveOut(entry, name, `Requests of the mode "${mode}" are not routed.`);
  const shares = {
    weight: params.number('weight'),
    rpm: params.number('rpm') ?? entry.number('rpm'),
    tpm: params.number('tpm') ?? entry.number('tpm'),
  };
  const isMantle = prefix === 'bedrock' && hints.includes('mantle');
  const provider = providers.add(prefix, params, { ...shares, isMantle });
  if (!provider)
    return leaveOut(
      entry,
      name,
      `There is no preset for "${prefix}". If it speaks OpenAI's API, add a provider with its \`base_url\`.`,
    );
  const doubt = doubtAbout(kindOf(prefix), model, mode);
  if (doubt) params.note('model', `"${name}" may not work. ${doubt}`);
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
    endpoints: hints.includes('responses')
      ? MODES.responses
      : Object.hasOwn(MODES, mode)
        ? MODES[mode]
        : undefined,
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
    price: priceOf(mode, params, info),
  }) as Fields;
  return {
    name,
    kind:
      mode === 'embedding'
        ? 'embeddings'
        : mode === 'chat' || mode === 'responses'
          ? 'conversation'
          : 'other',
    target,
    order: params.number('order') ?? Number.POSITIVE_INFINITY,
    shares,
    tags: params.list('tags').map(String),
    guardrails: guardrails.namedBy(params),
    params,
  };
}

/** Why the proxy may have no way to ask a model that LiteLLM asked in its host's own API. */
function doubtAbout(kind: string, model: string, mode: string): string | undefined {
  const isCloud = kind === 'bedrock' || kind === 'vertex';
  const isConversation = mode === 'chat' || mode === 'responses';
  if (!isConversation && (isCloud || (kind === 'gemini' && mode !== 'embedding')))
    return `Requests of the mode "${mode}" are made in OpenAI's API alone, which ${kind} does not serve for them.`;
  if (kind === 'bedrock' && !/claude|openai\./.test(model))
    return 'On Bedrock, any model but Claude is asked in Chat Completions, which Nova, Titan and others lack.';
  return undefined;
}

function split(written: string, given: string | undefined) {
  const [, first, rest = written] = /^([^/]+)\/(.+)$/.exec(written) ?? [];
  const family = written === '*' ? '*' : (MAKERS[modelNamed(written).family] ?? 'openai');
  const prefix = given ?? first ?? family;
  const name = first === prefix ? rest : written;
  const [hints = ''] = HINTS.exec(name) ?? [];
  return { prefix, hints: hints.split('/'), model: name.slice(hints.length) };
}

function priceOf(mode: string, ...sections: [Section, Section]): Fields | undefined {
  const perMillion = (name: string) => {
    const cost = sections.map((section) => section.number(name)).find((cost) => cost !== undefined);
    return cost === undefined ? undefined : Number((cost * 1e6).toPrecision(12));
  };
  const [input, output, cached_input] = [
    'input_cost_per_token',
    'output_cost_per_token',
    'cache_read_input_token_cost',
  ].map(perMillion);
  if (mode !== 'embedding' && (input === undefined) !== (output === undefined))
    sections[0].note(
      '',
      'It has a price for its input or its output alone, and the other now counts as free.',
    );
  return input === undefined && output === undefined
    ? undefined
    : compact({ input: input ?? 0, cached_input, output: output ?? 0 });
}
