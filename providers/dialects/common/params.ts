// A target's `params` are written in chat's names, whichever dialects its caller and it speak. They go into the
// caller's request both under those names and in the caller's own spelling, so that policies see and mend them.
// The target's dialect then takes from there what it knows.
import {
  type Body,
  isObject,
  type JsonObject,
  type Outbound,
  type ParamMap,
} from '../../../src/core/index.js';

/** Where a dialect keeps one of chat's fields. */
export interface Spelling {
  /** Fields, or `field.member`. It is written at the first, and the others say the same thing. */
  readonly at: readonly string[];
  readonly value?: (given: unknown, body: Body) => unknown;
}

export const objectOr = (value: unknown): JsonObject => (isObject(value) ? value : {});

function valueAt(body: Body, path: string): unknown {
  const [field = '', member] = path.split('.');
  return member ? objectOr(body.get(field))[member] : body.get(field);
}

export function withValueAt(body: Body, path: string, value: unknown): Body {
  const [field = '', member] = path.split('.');
  if (!member) return body.with({ [field]: value });
  if (value === valueAt(body, path)) return body;
  const members = Object.entries({ ...objectOr(body.get(field)), [member]: value });
  const kept = members.filter(([, item]) => item !== undefined);
  return body.with({ [field]: kept.length > 0 ? Object.fromEntries(kept) : undefined });
}

/** `over` wins, member by member. */
export function merged(under: unknown, over: unknown): unknown {
  if (!isObject(under) || !isObject(over)) return over ?? under;
  const names = [...new Set([...Object.keys(under), ...Object.keys(over)])];
  return Object.fromEntries(names.map((name) => [name, merged(under[name], over[name])]));
}

export function paramMap(table: Readonly<Record<string, Spelling>>): ParamMap {
  const spellings = new Map(Object.entries(table));
  const paths = [...spellings.values()].flatMap(({ at }) => at);
  /** It holds other settings too, which must not be lost with it. */
  const isShared = (name: string) => paths.some((path) => path.startsWith(`${name}.`));
  return {
    has: (body, name) => (spellings.get(name)?.at ?? [name]).some((path) => valueAt(body, path) != null),
    set(given, name, value) {
      if (value !== undefined && isShared(name) && !spellings.has(name))
        return given.with({ [name]: merged(given.get(name), value) });
      const { at = [], value: spell = (same: unknown) => same } = spellings.get(name) ?? {};
      const own = value === undefined ? undefined : spell(value, given);
      return at.reduce(
        (body, path, index) => withValueAt(body, path, index === 0 ? own : undefined),
        given.with({ [name]: value }),
      );
    },
  };
}

/** The target's fields that hold for this request: no repair has dropped them, and no default has given way. */
export function paramsIn({ body, target: { params = {}, defaultParams = {} } }: Outbound): JsonObject {
  const defaults = Object.entries(defaultParams).filter(([name, value]) => body.get(name) === value);
  // An effort takes the place of the caller's `thinking`, and with it that of the target's.
  const set = Object.entries(params).filter(([name]) => body.has(name) || name === 'thinking');
  return Object.fromEntries([...defaults, ...set].filter(([, value]) => value !== null));
}

export const hasParams = ({ target }: Outbound): boolean => Boolean(target.params ?? target.defaultParams);

/** A translated request with those of the target's fields that `takes` allows. What the caller said outranks a default. */
export function addParams(
  written: Body,
  outbound: Outbound,
  takes: (name: string, value: unknown) => boolean,
): Body {
  const { params = {} } = outbound.target;
  const edits: JsonObject = {};
  for (const [name, value] of Object.entries(params))
    if (value === null && takes(name, value)) edits[name] = undefined;
  for (const [name, value] of Object.entries(paramsIn(outbound))) {
    if (!takes(name, value)) continue;
    edits[name] = name in params ? merged(written.get(name), value) : merged(value, written.get(name));
  }
  return written.with(edits);
}

/** The function of a tool or a `tool_choice` in chat's shape. */
export const functionOf = (value: unknown): JsonObject | undefined =>
  isObject(value) && isObject(value.function) ? value.function : undefined;

export const eachTool =
  (spell: (definition: JsonObject) => JsonObject) =>
  (tools: unknown): unknown =>
    Array.isArray(tools) ? tools.map((tool) => (functionOf(tool) ? spell(tool.function) : tool)) : tools;
