import { BadRequest, type Body, type Options, type Tool, Verbatim } from '../../../../src/core/index.js';
import { asObject, asString, optional, quoted } from '../../common/checks.js';
import type { Losses } from '../../common/vocabulary.js';
import { inCamelCase, listOf } from '../fields.js';
import { fromGoogleSchema, withJsonTypes } from './schema.js';
import { DECLARATIONS, TOOL_CONFIG, TOOLS } from './vocabulary.js';

const CHOICE = 'toolConfig.functionCallingConfig';

interface Toolbox {
  tools: Tool[];
  toolChoice: Options['toolChoice'];
}

/** The kinds of tool other than functions that one item of `tools` offers. */
export function hostedToolsIn(tool: unknown): string[] {
  return Object.entries(inCamelCase(tool)).flatMap(([kind, value]) =>
    value && TOOLS.get(kind) !== 'carried' ? [kind] : [],
  );
}

export function readTools(body: Body, losses: Losses): Toolbox {
  const given = listOf(body.get('tools'));
  const tools = given.flatMap((tool, index) =>
    listOf(inCamelCase(asObject(tool, `tools[${index}]`)).functionDeclarations).map((declared, place) =>
      readFunction(declared, `tools[${index}].functionDeclarations[${place}]`, losses),
    ),
  );
  for (const kind of given.flatMap(hostedToolsIn)) {
    if (tools.length === 0) losses.need(`the tool ${quoted(kind)}`);
    else losses.carries(TOOLS, kind, 'the tool');
  }
  const config = inCamelCase(optional(asObject, body.get('toolConfig'), 'toolConfig'));
  losses.noteFields(config, TOOL_CONFIG);
  return tools.length > 0
    ? choose(tools, config.functionCallingConfig, losses)
    : { tools, toolChoice: 'auto' };
}

function readFunction(given: unknown, where: string, losses: Losses): Tool {
  const declared = inCamelCase(asObject(given, where));
  const json = optional(asObject, declared.parametersJsonSchema, `${where}.parametersJsonSchema`);
  const google = optional(asObject, declared.parameters, `${where}.parameters`);
  const parameters = json ? withJsonTypes(json) : google && fromGoogleSchema(google);
  const schema = parameters?.type ? parameters : { properties: {}, ...parameters, type: 'object' };
  losses.noteFields(declared, DECLARATIONS);
  return {
    name: asString(declared.name, `${where}.name`),
    description: optional(asString, declared.description, `${where}.description`),
    schema,
    verbatim: () => new Verbatim(JSON.stringify(schema), schema),
    strict: false,
  };
}

function choose(offered: Tool[], given: unknown, losses: Losses): Toolbox {
  const { mode = 'AUTO', allowedFunctionNames } = inCamelCase(optional(asObject, given, CHOICE));
  const allowed = new Set(listOf(allowedFunctionNames));
  const tools = allowed.size > 0 ? offered.filter(({ name }) => allowed.has(name)) : offered;
  const [first] = tools;
  if (!first) throw new BadRequest(`"${CHOICE}.allowedFunctionNames" names nothing that is among "tools".`);
  switch (String(mode ?? 'AUTO').toUpperCase()) {
    case 'NONE':
      return { tools: offered, toolChoice: 'none' };
    case 'ANY':
      // The other tools stay on offer where they can, since the history may hold calls to them.
      return allowed.size === 1
        ? { tools: offered, toolChoice: { name: first.name } }
        : { tools, toolChoice: 'required' };
    case 'VALIDATED':
      return { tools: tools.map((tool) => ({ ...tool, strict: true })), toolChoice: 'auto' };
    case 'AUTO':
    case 'MODE_UNSPECIFIED':
      return { tools, toolChoice: 'auto' };
    default:
      losses.need(`a function calling mode of ${quoted(String(mode))}`);
      return { tools, toolChoice: 'auto' };
  }
}
