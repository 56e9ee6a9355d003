// Every kind of tool that a client runs, seen as a plain function.
import { isObject, type JsonObject, type ToolCall } from '../../../src/core/index.js';
import { portableId } from '../common/names.js';
import { native, stringOr } from './items.js';

export interface CallKind {
  /** The type of its calls. That of their results adds `_output`, unless `resultType` says otherwise. */
  readonly type: string;
  readonly resultType?: string;
  readonly idPrefix: string;
  /** The field of a call that holds its arguments. */
  readonly field: string;
  /** The name of a built-in tool, whose arguments are an object and are not streamed. */
  readonly builtIn?: string;
}

export const FUNCTION: CallKind = { type: 'function_call', idPrefix: 'fc', field: 'arguments' };
export const CUSTOM: CallKind = { type: 'custom_tool_call', idPrefix: 'ctc', field: 'input' };
export const CALL_KINDS: readonly CallKind[] = [
  FUNCTION,
  CUSTOM,
  { builtIn: 'local_shell', type: 'local_shell_call', idPrefix: 'lsh', field: 'action' },
  { builtIn: 'shell', type: 'shell_call', idPrefix: 'sh', field: 'action' },
  { builtIn: 'apply_patch', type: 'apply_patch_call', idPrefix: 'apc', field: 'operation' },
  {
    builtIn: 'tool_search',
    type: 'tool_search_call',
    resultType: 'tool_search_output',
    idPrefix: 'tsc',
    field: 'arguments',
  },
];

export const resultTypeOf = ({ type, resultType }: CallKind): string => resultType ?? `${type}_output`;

/** Tool search and the shell run at the provider or at the client. This holds for a tool, a call or a result. */
export function isHosted({ type, execution, environment }: JsonObject): boolean {
  if (stringOr(type, '').startsWith('tool_search')) return execution !== 'client';
  return isObject(environment) && environment.type !== 'local';
}

export const kindOfCall = (item: JsonObject): CallKind | undefined =>
  isHosted(item) ? undefined : CALL_KINDS.find(({ type }) => type === item.type);

export const kindOfResult = (item: JsonObject): CallKind | undefined =>
  isHosted(item) ? undefined : CALL_KINDS.find((kind) => resultTypeOf(kind) === item.type);

/** A namespace is written once and hashed for each of its tools, so only this much of it counts. */
const MAX_NAMESPACE = 256;
const PORTABLE_NAME = /^[A-Za-z_][\w-]{0,63}$/;

/** A name that every vendor takes. It depends on no other tool, so it stays the same from turn to turn. */
export function flatName(name: string, namespace?: string): string {
  const joined = namespace ? `${namespace.slice(0, MAX_NAMESPACE)}__${name}` : name;
  if (PORTABLE_NAME.test(joined)) return joined;
  const own = name.slice(0, 40);
  const start = namespace ? `${namespace.slice(0, 51 - own.length)}__${own}` : own;
  return `${start.replace(/[^\w-]/g, '_').replace(/^(?=[\d-])/, '_')}_${portableId(joined)}`;
}

/** A call as an answer holds it. */
export function callIn(item: JsonObject, kind: CallKind): ToolCall {
  const given = item[kind.field];
  return {
    kind: 'tool-call',
    id: stringOr(item.call_id, ''),
    name: kind.builtIn ?? flatName(stringOr(item.name, ''), stringOr(item.namespace, undefined)),
    text: isObject(given) ? JSON.stringify(given) : stringOr(given, ''),
    ...(kind === CUSTOM && { isFreeform: true }),
    native: native(item),
  };
}
