// Parses a target's `params` and `default_params`. They are written in the names of Chat Completions, or in the
// target's own, whichever dialects the caller and the target speak.
import {
  type Body,
  EFFORTS,
  isObject,
  type JsonObject,
  type Options,
  objectOr,
  type Param,
  type ParsedParams,
} from '../src/core/index.js';
import { CHAT_PARAMS } from './dialects/chat/params.js';
import {
  COMMON_SAMPLING,
  formatIn,
  merged,
  type ParamRules,
  type Spelling,
  valueAt,
  withValueAt,
} from './dialects/common/params.js';
import { GEMINI_PARAMS } from './dialects/gemini/params.js';
import { MESSAGES_PARAMS } from './dialects/messages/params.js';
import { RESPONSES_PARAMS } from './dialects/responses/params.js';

const names = (text: string) => new Set(text.split(/\s+/));

/** A rescue may have changed these in the prompt, so every translation writes them from there. */
const IN_THE_PROMPT = names('max_tokens max_completion_tokens response_format tools tool_choice messages');

/** A translation to a dialect other than chat writes these too, in the form that the model takes. */
const TRANSLATED = names(
  `temperature top_p top_k stop seed presence_penalty frequency_penalty reasoning_effort thinking verbosity
  user safety_identifier parallel_tool_calls cache_control`,
);

/** The rest of chat's fields. A name in none of these lists is taken for one of the target's own. */
const UNTRANSLATED = names(
  `n logprobs top_logprobs logit_bias modalities audio prediction web_search_options moderation stream_options
  functions function_call store metadata service_tier prompt_cache_key prompt_cache_retention
  safety_settings cached_content`,
);

const NUMBERS = new Map<string, keyof Options>([
  ['top_k', 'topK'],
  ['seed', 'seed'],
  ['presence_penalty', 'presencePenalty'],
  ['frequency_penalty', 'frequencyPenalty'],
]);

/** Undefined for a target that has neither. */
export function parseParams(fixed?: JsonObject, defaults?: JsonObject): ParsedParams | undefined {
  if (!fixed && !defaults) return undefined;
  const fields = { ...defaults, ...fixed };
  const paramsOf = (given: JsonObject = {}, isDefault: boolean) =>
    Object.entries(given)
      .filter(([, value]) => value !== null || !isDefault)
      .map(([name, value]) => ({
        name,
        value,
        isDefault,
        options: optionsOf(name, value, fields),
        extraIn: extraIn(name, value),
      }));
  const all = [...paramsOf(defaults, true), ...paramsOf(fixed, false)];
  const chat = setterFor(all, CHAT_PARAMS);
  const others = new Map([
    ['responses', setterFor(all, RESPONSES_PARAMS)],
    ['messages', setterFor(all, MESSAGES_PARAMS)],
    ['gemini', setterFor(all, GEMINI_PARAMS)],
  ]);
  // A request that holds no conversation takes each field as it is written, like one in chat.
  return { all, setIn: (body, endpoint) => (others.get(endpoint) ?? chat)(body) };
}

/** A value that makes no sense here may still make some to a chat target, so it is left out and not refused. */
function optionsOf(name: string, value: unknown, fields: JsonObject): Partial<Options> {
  if (value === null) return {};
  const number = NUMBERS.get(name);
  if (number) return typeof value === 'number' ? { [number]: value } : {};
  switch (name) {
    case 'stop':
      return { stop: [value].flat().filter(Boolean).map(String) };
    case 'verbosity':
      return typeof value === 'string' ? { verbosity: value } : {};
    case 'cache_control':
      return isObject(value) ? { cache: value } : {};
    case 'response_format':
      return { format: formatIn(value) };
    case 'reasoning_effort':
    case 'thinking':
      return thinkingOf(fields);
    default:
      return {};
  }
}

function thinkingOf({ thinking, reasoning_effort: given }: JsonObject): Partial<Options> {
  const { type, budget_tokens: budget } = objectOr(thinking);
  if (type === 'disabled') return { effort: 'none' };
  const effort = EFFORTS.find((known) => known === given) ?? (thinking ? 'high' : undefined);
  return { effort, thinkingBudget: typeof budget === 'number' ? budget : undefined };
}

/** Undefined for a field of chat's that the dialect lacks. */
function spellingOf(name: string, value: unknown, { spellings, shares }: ParamRules): Spelling | undefined {
  if (Object.hasOwn(spellings, name)) return spellings[name];
  const isChats = [IN_THE_PROMPT, TRANSLATED, UNTRANSLATED].some((list) => list.has(name));
  return !isChats || value === null || shares(name, value) ? { at: [name] } : undefined;
}

function extraIn(name: string, value: unknown): Param['extraIn'] {
  if (IN_THE_PROMPT.has(name)) return {};
  if (TRANSLATED.has(name)) return { chat: name };
  const fieldIn = (rules: ParamRules) => spellingOf(name, value, rules)?.at[0];
  return {
    chat: name,
    responses: fieldIn(RESPONSES_PARAMS),
    messages: fieldIn(MESSAGES_PARAMS),
    gemini: fieldIn(GEMINI_PARAMS),
  };
}

/** One param as a dialect spells it. */
interface Field {
  readonly isDefault: boolean;
  /** A caller who has set any of these has made the choice itself. */
  readonly paths: readonly string[];
  clear(body: Body): Body;
  set(body: Body): Body;
}

function setterFor(params: readonly Param[], rules: ParamRules): (body: Body) => Body {
  const fields = params.flatMap((param) => fieldOf(param, rules) ?? []);
  const defaults = fields.filter(({ isDefault }) => isDefault);
  const fixed = fields.filter(({ isDefault }) => !isDefault);
  return (given) => {
    const body = rules.normalised?.(given) ?? given;
    const unset = defaults.filter(({ paths }) => paths.every((path) => valueAt(body, path) == null));
    return withFields(withFields(body, unset), fixed);
  };
}

/** All are cleared before any is set, since two params may be written with the same field. */
function withFields(body: Body, fields: readonly Field[]): Body {
  const cleared = fields.reduce((edited, { clear }) => clear(edited), body);
  return fields.reduce((edited, { set }) => set(edited), cleared);
}

function fieldOf({ name, value: given, isDefault }: Param, rules: ParamRules): Field | undefined {
  const spelling = spellingOf(name, given, rules) ?? (COMMON_SAMPLING.has(name) ? { at: [name] } : undefined);
  if (!spelling) return undefined;
  const { at, synonyms = [], set } = spelling;
  const [path = name, ...others] = at;
  const isDrop = given === null;
  const value = isDrop ? undefined : spelling.value ? spelling.value(given) : given;
  // A field such as `reasoning` holds several settings, and the caller's others must stay.
  const holdsOthers = Object.values(rules.spellings).some(({ at }) =>
    at.some((each) => each.startsWith(`${path}.`)),
  );
  return {
    isDefault,
    paths: [...at, ...synonyms],
    clear: (body) =>
      (isDrop ? at : others).reduce((edited, each) => withValueAt(edited, each, undefined), body),
    set(body) {
      if (isDrop) return body;
      return (
        set?.(body, value) ?? withValueAt(body, path, holdsOthers ? merged(body.get(path), value) : value)
      );
    },
  };
}
