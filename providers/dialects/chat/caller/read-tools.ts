import {
  BadRequest,
  type Body,
  isObject,
  itemsOf,
  type JsonObject,
  type Options,
  objectOr,
  objectsIn,
  type Tool,
  textAt,
  Verbatim,
} from '../../../../src/core/index.js';
import { asList, asObject, asString, optional, quoted } from '../../common/checks.js';
import { describeTool, FREE_TEXT_SCHEMA } from '../../common/free-text.js';
import type { Losses } from '../../common/vocabulary.js';
import { cacheMarkOf } from './read-content.js';

interface Toolbox {
  tools: Tool[];
  toolChoice: Options['toolChoice'];
}

/** The names of the custom tools. A request with none has its tools left unparsed. */
export function customToolsOf(body: Body): ReadonlySet<unknown> | undefined {
  if (!body.raw('tools')?.includes('"custom"')) return undefined;
  return new Set(objectsIn(body.get('tools')).map(({ custom }) => objectOr(custom).name));
}

export function readTools(body: Body, losses: Losses): Toolbox {
  const tools: Tool[] = [];
  const hostedTools: string[] = [];
  let texts: string[] | undefined;
  for (const [index, given] of (optional(asList, body.get('tools'), 'tools') ?? []).entries()) {
    const where = `tools[${index}]`;
    const tool = asObject(given, where);
    const type = asString(tool.type ?? 'function', `${where}.type`);
    const json = () => {
      texts ??= itemsOf(body.raw('tools') ?? '');
      return texts[index];
    };
    if (type === 'function') tools.push(readFunction(tool, json, `${where}.function`));
    else if (type === 'custom') tools.push(readCustom(tool, `${where}.custom`));
    else hostedTools.push(type);
  }
  const choice = body.get('tool_choice') ?? 'auto';
  // A hosted tool cannot be left out if the request has no other tools, or forces this one.
  const needed = hostedTools.find((type) => tools.length === 0 || type === objectOr(choice).type);
  for (const type of hostedTools) losses.leaveOut(type);
  if (needed === undefined) return readChoice(choice, tools);
  losses.need(`tools of type ${quoted(needed)}`);
  return { tools, toolChoice: 'auto' };
}

function readFunction(tool: JsonObject, json: () => string | undefined, where: string): Tool {
  const declared = asObject(tool.function, where);
  const parameters = optional(asObject, declared.parameters, `${where}.parameters`);
  const schema = parameters?.type ? parameters : { properties: {}, ...parameters, type: 'object' };
  const written = () => (schema === parameters ? textAt(json(), 'function', 'parameters') : undefined);
  return {
    name: asString(declared.name, `${where}.name`),
    description: optional(asString, declared.description, `${where}.description`),
    schema,
    verbatim: () => new Verbatim(written() ?? JSON.stringify(schema)),
    strict: declared.strict === true,
    cache: cacheMarkOf(tool) ?? cacheMarkOf(declared),
  };
}

function readCustom(tool: JsonObject, where: string): Tool {
  const { name, description, format } = asObject(tool.custom, where);
  return {
    name: asString(name, `${where}.name`),
    description: describeTool(description, objectOr(objectOr(format).grammar)),
    schema: FREE_TEXT_SCHEMA,
    verbatim: () => new Verbatim(JSON.stringify(FREE_TEXT_SCHEMA)),
    strict: false,
    cache: cacheMarkOf(tool),
  };
}

function readChoice(choice: unknown, tools: Tool[]): Toolbox {
  if (choice === 'auto' || choice === 'none') return { tools, toolChoice: choice };
  // `any` is Mistral's word.
  if (choice === 'required' || choice === 'any') {
    if (tools.length === 0) throw new BadRequest('"tool_choice" needs "tools".');
    return { tools, toolChoice: 'required' };
  }
  if (!isObject(choice)) throw new BadRequest('"tool_choice" must be auto, none, required or an object.');
  if (choice.type === 'allowed_tools') {
    const where = 'tool_choice.allowed_tools';
    const { tools: listed, mode } = asObject(choice.allowed_tools, where);
    const names = new Set(asList(listed, `${where}.tools`).map((tool) => nameOf(tool, `${where}.tools[]`)));
    const allowed = tools.filter(({ name }) => names.has(name));
    return readChoice(mode === 'required' ? mode : 'auto', allowed);
  }
  const name = nameOf(choice, 'tool_choice');
  if (tools.some((tool) => tool.name === name)) return { tools, toolChoice: { name } };
  throw new BadRequest(`"tool_choice" names ${quoted(name)}, which is not among "tools".`);
}

function nameOf(given: unknown, where: string): string {
  const tool = asObject(given, where);
  const field = tool.type === 'custom' ? 'custom' : 'function';
  return asString(asObject(tool[field], `${where}.${field}`).name, `${where}.${field}.name`);
}
