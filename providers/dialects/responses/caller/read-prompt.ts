import {
  type Body,
  EFFORTS,
  type Format,
  isObject,
  type JsonObject,
  type Options,
  objectOr,
  objectsIn,
  type Prompt,
  type Tool,
  textTurn,
} from '../../../../src/core/index.js';
import { asNumber, asString, optional, quoted } from '../../common/checks.js';
import { Losses } from '../../common/vocabulary.js';
import { flatName } from '../calls.js';
import { inputOf, stringOr } from '../items.js';
import { readItem } from './read-items.js';
import { type Toolbox, toolboxOf } from './tools.js';
import { FIELDS } from './vocabulary.js';

export function readPrompt(body: Body): Prompt {
  const losses = new Losses(body, FIELDS);
  const instructions = optional(asString, body.get('instructions'), 'instructions');
  const turns = inputOf(body).map((item, index) => readItem(item, index, losses));
  if (instructions) turns.unshift(textTurn('system', instructions));
  const toolbox = toolboxOf(body);
  const { tools, toolChoice } = readChoice(body.get('tool_choice'), toolbox, losses);
  const options = readOptions(body, toolChoice);
  for (const type of toolbox.hosted) losses.leaveOut(type);
  return { turns, tools, options, ...losses.listed() };
}

function readChoice(
  choice: unknown,
  toolbox: Toolbox,
  losses: Losses,
): { tools: Tool[]; toolChoice: Options['toolChoice'] } {
  let { tools } = toolbox;
  let mode = choice;
  if (isObject(choice) && choice.type === 'allowed_tools') {
    const allowed = new Set(namesOf(objectsIn(choice.tools), toolbox));
    tools = tools.filter(({ name }) => allowed.has(name));
    mode = choice.mode;
  } else if (isObject(choice)) {
    const [name] = namesOf([choice], toolbox);
    if (name) return { tools, toolChoice: { name } };
    losses.need(`a tool_choice of the tool ${quoted(choice.name ?? choice.type)}`);
  }
  if (mode === 'required' && tools.length === 0 && toolbox.hosted.size > 0)
    losses.need('a call of a hosted tool');
  return { tools, toolChoice: mode === 'none' || (mode === 'required' && tools.length > 0) ? mode : 'auto' };
}

/** The tools that these choices stand for. A choice may name a namespace, or a tool without its namespace. */
function namesOf(choices: JsonObject[], { origins }: Toolbox): string[] {
  const [exact, names, namespaces] = [new Set<string>(), new Set<unknown>(), new Set<unknown>()];
  for (const { type, name = type, namespace } of choices) {
    const flat = flatName(stringOr(name, ''), stringOr(namespace, undefined));
    if (type === 'namespace') namespaces.add(name);
    else if (origins.has(flat)) exact.add(flat);
    else names.add(name);
  }
  return [...origins]
    .filter(([flat, { name, namespace }]) => exact.has(flat) || names.has(name) || namespaces.has(namespace))
    .map(([flat]) => flat);
}

function readOptions(body: Body, toolChoice: Options['toolChoice']): Options {
  const number = (name: string) => optional(asNumber, body.get(name), name);
  const text = objectOr(body.get('text'));
  // An item of the history may set the effort from there on.
  const update = inputOf(body).findLast(
    ({ type, reasoning }) => type === 'configuration_update' && objectOr(reasoning).effort,
  );
  const { effort } = objectOr(update?.reasoning ?? body.get('reasoning'));
  return {
    toolChoice,
    parallelTools: body.get('parallel_tool_calls') !== false,
    stop: [],
    format: readFormat(objectOr(text.format)),
    maxTokens: number('max_output_tokens'),
    effort: EFFORTS.find((known) => known === effort),
    verbosity: stringOr(text.verbosity, undefined),
    temperature: number('temperature'),
    topP: number('top_p'),
    presencePenalty: number('presence_penalty'),
    frequencyPenalty: number('frequency_penalty'),
    user: stringOr(body.get('safety_identifier') ?? body.get('user'), undefined),
  };
}

function readFormat({ type, schema, name, strict }: JsonObject): Format | undefined {
  if (type === 'json_schema' && isObject(schema))
    return { schema, name: stringOr(name, undefined), strict: strict === true };
  return type === 'json_object' || type === 'json_schema' ? {} : undefined;
}
