import {
  BadRequest,
  type Body,
  forcesTool,
  itemsOf,
  type JsonObject,
  type Options,
  type Prompt,
  type Tool,
  type Turn,
  textAt,
  Verbatim,
} from '../../../../src/core/index.js';
import { asObject, asString, optional, quoted } from '../../common/checks.js';
import { Losses } from '../../common/vocabulary.js';
import { type Message, messagesIn, native } from '../fields.js';
import { effortIn, readOptions } from './read-options.js';
import { cacheMarkOf, PartReader } from './read-parts.js';
import { FIELDS, ROLES } from './vocabulary.js';

/** The caller runs these tools, but they come with no schema, and only Claude knows their arguments. */
const BUILT_IN_TOOL = /^(?:bash|text_editor|computer|memory|browser)_/;

const isCustom = ({ type }: JsonObject) => (type ?? 'custom') === 'custom';
export const isHosted = (tool: JsonObject): boolean =>
  !isCustom(tool) && !BUILT_IN_TOOL.test(String(tool.type));
export const toolsIn = (body: Body): readonly JsonObject[] =>
  body.get('tools') ? body.objects('tools') : [];

export function readPrompt(body: Body): Prompt {
  const losses = new Losses(body, FIELDS);
  const reader = new PartReader(losses);
  const messages = messagesIn(body);
  const system = body.get('system');
  const instructions: Turn[] = system
    ? [{ role: 'system', parts: reader.read(system, 'system'), native: native({ system }) }]
    : [];
  const turns = [...instructions, ...messages.map((message, index) => readTurn(message, index, reader))];
  const options = readOptions(body);
  // A system message may set the effort from there on.
  const laterEffort = effortIn(
    messages.findLast((message) => effortIn(message.output_config))?.output_config,
  );
  const tools = readTools(body, options, reader);
  return {
    turns,
    tools,
    options: laterEffort && options.effort !== 'none' ? { ...options, effort: laterEffort } : options,
    ...losses.listed(),
  };
}

function readTurn(message: Message, index: number, reader: PartReader): Turn {
  const given = asString(message.role, `messages[${index}].role`);
  reader.losses.carries(ROLES, given, 'a message whose role is');
  const role = given === 'assistant' || given === 'system' ? given : 'user';
  const parts = reader.read(message.content, `messages[${index}].content`);
  const hasResults = parts.some(({ kind }) => kind === 'tool-result');
  return { role: hasResults ? 'tool' : role, parts, index, native: native(message) };
}

function readTools(body: Body, options: Options, { loadedTools, definedTools, losses }: PartReader): Tool[] {
  const given = [...toolsIn(body), ...definedTools];
  const chosen = typeof options.toolChoice === 'object' ? options.toolChoice.name : undefined;
  // No other vendor can run Anthropic's search for tools, so all that it could find are offered.
  const hasSearch = given.some(({ type }) => String(type).startsWith('tool_search'));
  const isOffered = ({ name, defer_loading }: JsonObject) =>
    name === chosen || (loadedTools.get(name) ?? (!defer_loading || hasSearch));
  const tools = given.flatMap((tool, index) =>
    isCustom(tool) && isOffered(tool) ? readTool(tool, index, body) : [],
  );
  const isNeeded = (tool: JsonObject) =>
    !isHosted(tool) || tools.length === 0 || (chosen && tool.name === chosen);
  const others = given.filter((tool) => !isCustom(tool));
  const nameOf = ({ name, type }: JsonObject) => String(name ?? type);
  if (forcesTool(options) && given.length === 0) throw new BadRequest('"tool_choice" needs "tools".');
  for (const tool of others) {
    if (isNeeded(tool)) losses.need(`the tool ${quoted(nameOf(tool))}`);
    else losses.leaveOut(nameOf(tool));
  }
  return [...new Map(tools.map((tool) => [tool.name, tool])).values()];
}

const toolTexts = (body: Body) => itemsOf(body.raw('tools') ?? '[]');

function readTool(tool: JsonObject, index: number, body: Body): Tool {
  const where = `tools[${index}]`;
  const given = optional(asObject, tool.input_schema, `${where}.input_schema`);
  const schema = given?.type ? given : { properties: {}, ...given, type: 'object' };
  const written = () =>
    schema === given ? textAt(body.derive(toolTexts)[index], 'input_schema') : undefined;
  return {
    name: asString(tool.name, `${where}.name`),
    description: optional(asString, tool.description, `${where}.description`),
    schema,
    verbatim: () => new Verbatim(written() ?? JSON.stringify(schema)),
    strict: tool.strict === true,
    cache: cacheMarkOf(tool),
  };
}
