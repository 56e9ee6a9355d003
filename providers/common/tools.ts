import { BadRequest, type Body, isObject, type JsonObject } from '../../src/core/index.js';
import { asList, asObject, asString, optional, quoted, Untranslatable } from './checks.js';
import { type CacheMark, cacheMarkOf } from './parts.js';
import { itemsOf, textAt, Verbatim } from './verbatim.js';

export interface Tool {
  name: string;
  description: string | undefined;
  /** The schema of its arguments, parsed and as written. It always has a `type`. */
  schema: JsonObject;
  verbatim(): Verbatim;
  strict: boolean;
  cache: CacheMark | undefined;
}

export interface Toolbox {
  tools: Tool[];
  choice: 'auto' | 'none' | 'required' | { name: string };
  parallel: boolean;
}

/** The answer must be a tool call. */
export const isForced = ({ choice }: Toolbox): boolean => choice !== 'auto' && choice !== 'none';

export function readToolbox(body: Body): Toolbox {
  if (body.get('functions')) throw new Untranslatable('legacy function calls');
  const given = optional(asList, body.get('tools'), 'tools') ?? [];
  let texts: string[] | undefined;
  const textOf = (index: number) => {
    texts ??= itemsOf(body.raw('tools') as string);
    return texts[index];
  };
  const offered = given.map((tool, index) => readTool(tool, () => textOf(index), `tools[${index}]`));
  const toolbox = {
    ...readChoice(body.get('tool_choice') ?? 'auto', offered),
    parallel: body.get('parallel_tool_calls') !== false,
  };
  if (isForced(toolbox) && toolbox.tools.length === 0) throw new BadRequest('"tool_choice" needs "tools".');
  return toolbox;
}

function readTool(given: unknown, json: () => string | undefined, where: string): Tool {
  const tool = asObject(given, where);
  if ((tool.type ?? 'function') !== 'function')
    throw new Untranslatable(`tools of type ${quoted(tool.type)}`);
  const declared = asObject(tool.function, `${where}.function`);
  const parameters = optional(asObject, declared.parameters, `${where}.function.parameters`);
  const schema = parameters?.type ? parameters : { properties: {}, ...parameters, type: 'object' };
  const written = () => (schema === parameters ? textAt(json(), 'function', 'parameters') : undefined);
  return {
    name: asString(declared.name, `${where}.function.name`),
    description: optional(asString, declared.description, `${where}.function.description`),
    schema,
    verbatim: () => new Verbatim(written() ?? JSON.stringify(schema)),
    strict: declared.strict === true,
    cache: cacheMarkOf(tool) ?? cacheMarkOf(declared),
  };
}

function readChoice(choice: unknown, tools: Tool[]): Pick<Toolbox, 'tools' | 'choice'> {
  if (choice === 'auto' || choice === 'none' || choice === 'required') return { tools, choice };
  if (!isObject(choice)) throw new BadRequest('"tool_choice" must be auto, none, required or an object.');
  if (choice.type === 'allowed_tools') {
    const where = 'tool_choice.allowed_tools';
    const allowed = asObject(choice.allowed_tools, where);
    const names = new Set(
      asList(allowed.tools, `${where}.tools`).map((tool) => nameOf(tool, `${where}.tools[]`)),
    );
    return {
      tools: tools.filter(({ name }) => names.has(name)),
      choice: allowed.mode === 'required' ? 'required' : 'auto',
    };
  }
  const name = nameOf(choice, 'tool_choice');
  if (tools.some((tool) => tool.name === name)) return { tools, choice: { name } };
  throw new BadRequest(`"tool_choice" names ${quoted(name)}, which is not among "tools".`);
}

function nameOf(tool: unknown, where: string): string {
  return asString(
    asObject(asObject(tool, where).function, `${where}.function`).name,
    `${where}.function.name`,
  );
}
