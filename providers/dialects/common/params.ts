// How a dialect spells a target's `params`, and how a translation takes them.
import { isSamplingField } from '../../../src/core/fields.js';
import {
  type Body,
  type DialectName,
  type Format,
  isObject,
  type JsonObject,
  type Options,
  objectOr,
  type Param,
  type Prompt,
  type Steps,
  type Target,
  type UpstreamBody,
  type UpstreamRequest,
} from '../../../src/core/index.js';
import { camelCase } from './names.js';

/** Where a dialect keeps one of chat's fields. */
export interface Spelling {
  /** Each is a field, or a path such as `field.member`. The value is written at the first, and the others are cleared. */
  readonly at: readonly string[];
  /** Other fields by which a caller can have made the same choice, so that a default gives way. */
  readonly synonyms?: readonly string[];
  /** The value in the dialect's shape, where that differs from chat's. */
  value?(given: unknown): unknown;
  /** Replaces the plain write, where the result depends on the rest of the request. */
  set?(body: Body, value: unknown): Body;
}

export interface ParamRules {
  /** By chat's names. */
  readonly spellings: Readonly<Record<string, Spelling>>;
  /** Whether the dialect has this field of chat's under the same name. */
  shares(name: string, value: unknown): boolean;
  /** Set where a field has several names. It gives the request with the names that `spellings` use. */
  normalised?(body: Body): Body;
}

export function valueAt(body: Body, path: string): unknown {
  const [field = '', ...members] = path.split('.');
  return members.reduce((holder, member) => objectOr(holder)[member], body.get(field));
}

export function withValueAt(body: Body, path: string, value: unknown): Body {
  const [field = '', ...members] = path.split('.');
  if (members.length === 0) return body.with({ [field]: value });
  return value === valueAt(body, path)
    ? body
    : body.with({ [field]: withMember(body.get(field), members, value) });
}

/** An object that is left with no members goes too. */
function withMember(holder: unknown, [member, ...inner]: string[], value: unknown): unknown {
  if (member === undefined) return value;
  const given = objectOr(holder);
  const members = Object.entries({ ...given, [member]: withMember(given[member], inner, value) });
  const kept = members.filter(([, item]) => item !== undefined);
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
}

/** Merges two objects member by member. Where both have a value, `over` wins. */
export function merged(under: unknown, over: unknown): unknown {
  if (!isObject(under) || !isObject(over)) return over ?? under;
  const names = [...new Set([...Object.keys(under), ...Object.keys(over)])];
  return Object.fromEntries(names.map((name) => [name, merged(under[name], over[name])]));
}

/** Reads a `response_format`. */
export function formatIn(given: unknown): Format | undefined {
  const { type, json_schema: details } = objectOr(given);
  if (type !== 'json_schema') return type === 'json_object' ? {} : undefined;
  return objectOr(details);
}

/** The function of a tool or a `tool_choice` in chat's shape. */
export const functionOf = (value: unknown): JsonObject | undefined =>
  isObject(value) && isObject(value.function) ? value.function : undefined;

export const eachTool =
  (spell: (definition: JsonObject) => JsonObject) =>
  (tools: unknown): unknown =>
    Array.isArray(tools) ? tools.map((tool) => (functionOf(tool) ? spell(tool.function) : tool)) : tools;

/** The target's param of this name, unless it only drops the field. */
export function paramNamed({ parsedParams }: Target, name: string): Param | undefined {
  const param = parsedParams?.all.findLast((each) => each.name === name);
  return param?.value === null ? undefined : param;
}

/** The target's params that apply to this request: no rescue has dropped them, and no default has given way. */
export function paramsFor({ options: own }: Prompt, { body, target }: UpstreamRequest): Param[] {
  return (target.parsedParams?.all ?? []).filter(({ name, value, isDefault, options }) => {
    // A dialect that nests its sampling fields shows them only in the prompt.
    const given =
      body.get(name) ?? (COMMON_SAMPLING.has(name) ? own[camelCase(name) as keyof Options] : undefined);
    if (value === null || given === value) return true;
    if (isSamplingField(name)) return false;
    if (!isDefault) return true;
    const hasOwnEffort = 'effort' in options && own.effort !== undefined && own.effort !== options.effort;
    const hasOwnFormat = 'format' in options && own.format?.schema !== options.format?.schema;
    return given == null && !hasOwnEffort && !hasOwnFormat;
  });
}

/** Adds the options that the caller's dialect had no field for. */
function withOptions(prompt: Prompt, params: readonly Param[]): Prompt {
  // Every caller's dialect holds the format, and a later leg of an answer has had it taken away.
  const { format, ...added }: Partial<Options> = Object.assign({}, ...params.map(({ options }) => options));
  const own = Object.fromEntries(Object.entries(prompt.options).filter(([, value]) => value !== undefined));
  const options = { ...added, ...own } as Options;
  const stop = options.stop.length > 0 ? options.stop : (added.stop ?? []);
  return { ...prompt, options: { ...options, stop, ...(added.effort === 'none' && { effort: 'none' }) } };
}

/** Adds the params that this dialect takes unchanged. What the translation wrote outranks a default. */
export function withExtras(body: Body, params: readonly Param[], dialect: DialectName): Body {
  return params.reduce((edited, { value, isDefault, extraIn }) => {
    const field = extraIn[dialect];
    if (field === undefined) return edited;
    if (value === null) return edited.with({ [field]: undefined });
    const written = edited.get(field);
    return edited.with({ [field]: isDefault ? merged(value, written) : merged(written, value) });
  }, body);
}

type Translate = (prompt: Prompt, upstream: UpstreamRequest) => Steps<UpstreamBody>;

/** A dialect's translation, made to send the target's params too. */
export const translatingParams = (dialect: DialectName, translate: Translate): Translate =>
  function* (prompt, upstream) {
    if (!upstream.target.parsedParams) return yield* translate(prompt, upstream);
    const params = paramsFor(prompt, upstream);
    const written = yield* translate(withOptions(prompt, params), upstream);
    return { ...written, body: withExtras(written.body, params, dialect) };
  };

/** A request to relay, without the target's sampling fields that its dialect lacks. They were set for a translation. */
export function withoutForeignSampling({ body, target }: UpstreamRequest, { shares }: ParamRules): Body {
  const foreign = (target.parsedParams?.all ?? []).filter(
    ({ name, value }) => COMMON_SAMPLING.has(name) && !shares(name, value),
  );
  return foreign.reduce((edited, { name }) => edited.with({ [name]: undefined }), body);
}

/** These are set in every caller's request, even one whose dialect lacks them, so that a repair can drop them. */
export const COMMON_SAMPLING: ReadonlySet<string> = new Set([
  'temperature',
  'top_p',
  'top_k',
  'seed',
  'presence_penalty',
  'frequency_penalty',
]);
