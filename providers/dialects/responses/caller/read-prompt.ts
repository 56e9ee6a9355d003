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
import { flatName } from '../calls.js';
import { inputOf, stringOr } from '../items.js';
import { readItem } from './read-items.js';
import { NEEDS } from './references.js';
import { type Toolbox, toolboxOf } from './tools.js';

const NEEDS_BY_FIELD = Object.entries({
  previous_response_id: NEEDS.response,
  conversation: 'a stored conversation',
  prompt: 'a stored prompt',
  background: 'background mode',
  moderation: 'moderation',
});

export function readPrompt(body: Body): Prompt {
  const needs = new Set(NEEDS_BY_FIELD.filter(([field]) => body.get(field)).map(([, need]) => need));
  const instructions = optional(asString, body.get('instructions'), 'instructions');
  const turns = inputOf(body).map((item, index) => readItem(item, index, needs));
  if (instructions) turns.unshift(textTurn('system', instructions));
  const toolbox = toolboxOf(body);
  const { tools, toolChoice } = readChoice(body.get('tool_choice'), toolbox, needs);
  const options = readOptions(body, toolChoice);
  return { turns, tools, options, needs: [...needs], hostedTools: [...toolbox.hosted] };
}

function readChoice(
  choice: unknown,
  toolbox: Toolbox,
  needs: Set<string>,
): { tools: Tool[]; toolChoice: Options['toolChoice'] } {
  let { tools } = toolbox;
  let mode = choice;
  if (isObject(choice) && choice.type === 'allowed_tools') {
    const allowed = new Set(objectsIn(choice.tools).flatMap((tool) => namesOf(tool, toolbox)));
    tools = tools.filter(({ name }) => allowed.has(name));
    mode = choice.mode;
  } else if (isObject(choice)) {
    const [name] = namesOf(choice, toolbox);
    if (name) return { tools, toolChoice: { name } };
    needs.add(`a tool_choice of the tool ${quoted(choice.name ?? choice.type)}`);
  }
  if (mode === 'required' && tools.length === 0 && toolbox.hosted.size > 0)
    needs.add('a call of a hosted tool');
  return { tools, toolChoice: mode === 'none' || (mode === 'required' && tools.length > 0) ? mode : 'auto' };
}

/** The tools that a choice stands for. It may name a namespace, or a tool without its namespace. */
function namesOf({ type, name = type, namespace }: JsonObject, { origins }: Toolbox): string[] {
  const exact = flatName(stringOr(name, ''), stringOr(namespace, undefined));
  if (type !== 'namespace' && origins.has(exact)) return [exact];
  const field = type === 'namespace' ? 'namespace' : 'name';
  return [...origins].filter(([, origin]) => origin[field] === name).map(([flat]) => flat);
}

function readOptions(body: Body, toolChoice: Options['toolChoice']): Options {
  const number = (name: string) => optional(asNumber, body.get(name), name);
  const text = objectOr(body.get('text'));
  const { effort } = objectOr(body.get('reasoning'));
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
