import { BadRequest, type Body, isObject, type JsonObject, Trait } from '../../src/core/index.js';
import { asList, asNumber, asObject, asString, optional, quoted, Untranslatable } from './checks.js';
import type { Media } from './parts.js';
import { readToolbox, type Toolbox } from './tools.js';
import { type Conversation, readConversation } from './turns.js';

const EFFORTS = ['none', 'minimal', 'low', 'medium', 'high', 'xhigh', 'max'] as const;
export type Effort = (typeof EFFORTS)[number];

/** A chat request, checked and in no vendor's shape. */
export type Chat = Options & Conversation;

/** All of it but the history. */
export interface Options extends Toolbox {
  /** The answer must be JSON: any object, or one that fits the schema. */
  format: { schema?: JsonObject } | undefined;
  effort: Effort | undefined;
  /** From Anthropic's own `thinking` field. It comes with an `effort`, for models that take no budget. */
  thinkingBudget: number | undefined;
  maxTokens: number | undefined;
  stop: string[];
  temperature: number | undefined;
  topP: number | undefined;
  topK: number | undefined;
}

/** Throws `BadRequest`, also for what has no translation. */
export function chatOf(body: Body): Chat {
  try {
    return { ...readOptions(body), ...readConversation(body.messages) };
  } catch (error) {
    if (error instanceof Untranslatable) throw new BadRequest(`This provider cannot take ${error.message}.`);
    throw error;
  }
}

/** What no translation has room for, or else what `check` finds. Nonsense is left for `chatOf` to report. */
export function lackIn(
  body: Body,
  check: (options: Options, media: Media[]) => string | undefined,
): string | undefined {
  try {
    return check(readOptions(body), mediaIn(body));
  } catch (error) {
    if (error instanceof Untranslatable) return error.message;
    if (error instanceof BadRequest) return undefined;
    throw error;
  }
}

/** A fallback is asked what it lacks even while the primary serves, so a history of plain text is not parsed. */
function mediaIn(body: Body): Media[] {
  const mayHaveOtherMedia = () => body.bytes().includes('_url"');
  if (!body.mayHave(Trait.media) && !mayHaveOtherMedia()) return [];
  return readConversation(body.messages)
    .turns.flatMap((turn) =>
      turn.role === 'user' ? [...turn.answers.flatMap(({ result }) => result), ...turn.parts] : [],
    )
    .filter((part) => part.kind === 'media');
}

export const numberIn = (body: Body, name: string): number | undefined =>
  optional(asNumber, body.get(name), name);

function readOptions(body: Body): Options {
  const feature = openAiFeature(body);
  if (feature) throw new Untranslatable(feature);
  const stop = body.get('stop') ?? [];
  return {
    ...readToolbox(body),
    ...readThinking(body),
    format: readFormat(optional(asObject, body.get('response_format'), 'response_format')),
    maxTokens: numberIn(body, 'max_completion_tokens') ?? numberIn(body, 'max_tokens'),
    stop: (typeof stop === 'string' ? [stop] : asList(stop, 'stop'))
      .map((item) => asString(item, 'stop[]'))
      .filter(Boolean),
    temperature: numberIn(body, 'temperature'),
    topP: numberIn(body, 'top_p'),
    topK: numberIn(body, 'top_k'),
  };
}

function openAiFeature(body: Body): string | undefined {
  const [modalities, bias] = [body.get('modalities'), body.get('logit_bias')];
  if (body.choices > 1) return 'n above 1';
  if (body.get('audio') || (Array.isArray(modalities) && modalities.some((kind) => kind !== 'text'))) {
    return 'output other than text';
  }
  if (isObject(bias) && Object.keys(bias).length > 0) return 'logit_bias';
  return ['logprobs', 'top_logprobs', 'web_search_options', 'moderation'].find((name) => body.get(name));
}

function readFormat(format: JsonObject | undefined): Options['format'] {
  if (!format || format.type === 'text') return undefined;
  if (format.type === 'json_object') return {};
  if (asString(format.type, 'response_format.type') !== 'json_schema') {
    throw new Untranslatable(`a response format of type ${quoted(format.type)}`);
  }
  const { schema, description } = asObject(format.json_schema, 'response_format.json_schema');
  const given = optional(asObject, schema, 'response_format.json_schema.schema');
  return { schema: given && typeof description === 'string' ? { description, ...given } : given };
}

function readThinking(body: Body): Pick<Options, 'effort' | 'thinkingBudget'> {
  const thinking = optional(asObject, body.get('thinking'), 'thinking');
  if (thinking?.type === 'disabled') return { effort: 'none', thinkingBudget: undefined };
  const given = body.get('reasoning_effort') ?? (thinking && 'high');
  const effort = EFFORTS.find((known) => known === given);
  if (given !== undefined && !effort)
    throw new BadRequest(`"reasoning_effort" must be one of ${EFFORTS.join(', ')}.`);
  return { effort, thinkingBudget: optional(asNumber, thinking?.budget_tokens, 'thinking.budget_tokens') };
}
