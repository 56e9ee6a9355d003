import {
  type Body,
  isObject,
  itemsOf,
  type JsonObject,
  objectOr,
  objectsIn,
  parseArguments,
  type Tool,
  type ToolCall,
  textAt,
  Verbatim,
} from '../../../../src/core/index.js';
import { asList, asObject, asString, optional } from '../../common/checks.js';
import { describeTool, FREE_TEXT_SCHEMA, unwrapInput } from '../../common/free-text.js';
import { CALL_KINDS, type CallKind, CUSTOM, FUNCTION, flatName, isHosted } from '../calls.js';
import { inputOf, nativeIn, stringOr } from '../items.js';
import { BUILT_IN_TOOLS } from './built-in-tools.js';

/** A tool as its caller knows it. */
export interface Origin {
  readonly kind: CallKind;
  readonly name: string;
  readonly namespace?: string;
}

export interface Toolbox {
  readonly tools: Tool[];
  /** By the name that `tools` gives. */
  readonly origins: Map<string, Origin>;
  readonly hosted: Set<string>;
}

export const toolboxOf = (body: Body): Toolbox => body.derive(readToolbox);

/** The tools on offer, those that the history brings included. */
function readToolbox(body: Body): Toolbox {
  const toolbox: Toolbox = { tools: [], origins: new Map(), hosted: new Set() };
  let texts: string[] | undefined;
  for (const [at, tool] of (optional(asList, body.get('tools'), 'tools') ?? []).entries()) {
    offer(toolbox, asObject(tool, `tools[${at}]`), undefined, () => {
      texts ??= itemsOf(body.raw('tools') ?? '[]');
      return textAt(texts[at], 'parameters');
    });
  }
  for (const { type, tools } of inputOf(body)) {
    if (type === 'additional_tools' || type === 'tool_search_output')
      for (const tool of objectsIn(tools)) offer(toolbox, tool);
  }
  return toolbox;
}

function offer(toolbox: Toolbox, tool: JsonObject, namespace?: string, written?: () => string | undefined) {
  const type = stringOr(tool.type, 'function');
  if (type === 'namespace') {
    for (const inner of objectsIn(tool.tools)) offer(toolbox, inner, asString(tool.name, 'tools[].name'));
    return;
  }
  const kind = type === 'function' ? FUNCTION : type === 'custom' ? CUSTOM : builtInKind(tool);
  if (!kind) return void toolbox.hosted.add(type.slice(0, 64));
  const origin = { kind, namespace, name: kind.builtIn ?? asString(tool.name, 'tools[].name') };
  const name = flatName(origin.name, namespace);
  if (toolbox.origins.has(name)) return;
  const known = kind.builtIn ? BUILT_IN_TOOLS[kind.builtIn] : undefined;
  const given = kind === CUSTOM ? FREE_TEXT_SCHEMA : objectOr(tool.parameters ?? known?.parameters);
  const schema = given.type ? given : { type: 'object', properties: {}, ...given };
  toolbox.origins.set(name, origin);
  toolbox.tools.push({
    name,
    description: describeTool(tool.description, objectOr(tool.format)) ?? known?.description,
    schema,
    verbatim: () => new Verbatim((schema === tool.parameters && written?.()) || JSON.stringify(schema)),
    strict: tool.strict === true,
  });
}

const builtInKind = (tool: JsonObject) =>
  isHosted(tool) ? undefined : CALL_KINDS.find(({ builtIn }) => builtIn === tool.type);

/** The tool that a call is for. A name that was never offered is taken for a function's. */
export function originOf(call: ToolCall, origins: Toolbox['origins']): Origin {
  const item = nativeIn(call);
  const kind = CALL_KINDS.find(({ type }) => type === item?.type);
  if (item && kind)
    return { kind, name: stringOr(item.name, call.name), namespace: stringOr(item.namespace, undefined) };
  return origins.get(call.name) ?? { kind: call.isFreeform ? CUSTOM : FUNCTION, name: call.name };
}

/** A call's item, but for its `id` and `status`. */
export function callItem({ id, text, isFreeform }: ToolCall, { kind, name, namespace }: Origin): JsonObject {
  const head = { type: kind.type, call_id: id };
  if (!kind.builtIn) {
    const value = kind === CUSTOM && !isFreeform ? unwrapInput(text) : text;
    return { ...head, name, ...(namespace && { namespace }), [kind.field]: value };
  }
  const parsed = parseArguments(text);
  const args = isObject(parsed) ? parsed : {};
  if (kind.builtIn === 'tool_search') return { ...head, execution: 'client', arguments: args };
  return {
    ...head,
    [kind.field]: kind.builtIn === 'local_shell' ? { type: 'exec', env: {}, ...args } : args,
  };
}
