import {
  type Body,
  isObject,
  type JsonObject,
  type Part,
  type Prompt,
  type Turn,
} from '../../../../src/core/index.js';
import { asList, asObject, asString, optional } from '../../common/checks.js';
import { wrapInput } from '../../common/free-text.js';
import { Losses } from '../../common/vocabulary.js';
import { native, stringOr } from '../fields.js';
import { callSignature, readReasoning } from '../signatures.js';
import { cacheMarkOf, readContent } from './read-content.js';
import { readOptions } from './read-options.js';
import { readTools } from './read-tools.js';
import { FIELDS, ROLES } from './vocabulary.js';

const NEUTRAL_ROLES = new Map<string, Turn['role']>([
  ['system', 'system'],
  ['developer', 'system'],
  ['assistant', 'assistant'],
  ['tool', 'tool'],
  ['function', 'tool'],
]);

export function readPrompt(body: Body): Prompt {
  const losses = new Losses(body, FIELDS);
  const { tools, toolChoice } = readTools(body, losses);
  const options = { ...readOptions(body, losses), toolChoice };
  const turns = body.objects('messages').map((message, index) => readTurn(message, index, losses));
  return { turns, tools, options, ...losses.listed() };
}

function readTurn(message: JsonObject, index: number, losses: Losses): Turn {
  const where = `messages[${index}]`;
  const given = asString(message.role, `${where}.role`);
  const role = NEUTRAL_ROLES.get(given) ?? 'user';
  losses.carries(ROLES, given, 'a message whose role is');
  if (message.function_call) losses.need('legacy function calls');
  if (message.audio) losses.need('audio from an earlier answer');

  const content = readContent(message, `${where}.content`, losses);
  if ((role === 'system' || role === 'assistant') && content.some(({ kind }) => kind === 'media'))
    losses.need(`media in ${role === 'system' ? 'a system' : 'an assistant'} message`);

  let parts: Part[] = content;
  if (given === 'tool') {
    const id = optional(asString, message.tool_call_id, `${where}.tool_call_id`) ?? '';
    parts = [{ kind: 'tool-result', id, parts: content }];
  } else if (role === 'assistant') {
    const refusal = stringOr(message.refusal);
    const calls = optional(asList, message.tool_calls, `${where}.tool_calls`) ?? [];
    const reasoning = readReasoning(message);
    if (reasoning.length > 0) parts = [...reasoning, ...content];
    if (refusal) parts.push({ kind: 'text', text: refusal, isRefusal: true });
    for (let at = 0; at < calls.length; at++)
      parts.push(...readCall(calls[at], `${where}.tool_calls[${at}]`));
  }
  return {
    role,
    parts,
    index,
    name: stringOr(message.name) || undefined,
    native: native(message),
  };
}

function readCall(given: unknown, where: string): Part[] {
  const call = asObject(given, where);
  const field = call.type === 'custom' ? 'custom' : 'function';
  const { name, input, arguments: args } = asObject(call[field], `${where}.${field}`);
  const text = isObject(args) ? JSON.stringify(args) : asString(args ?? '', `${where}.function.arguments`);
  const part: Part = {
    kind: 'tool-call',
    id: optional(asString, call.id, `${where}.id`) ?? '',
    name: asString(name, `${where}.${field}.name`),
    text: field === 'custom' ? wrapInput(stringOr(input)) : text,
    cache: cacheMarkOf(call),
    native: native(call),
  };
  const signature = callSignature(call);
  return signature ? [{ kind: 'reasoning', text: '', signature }, part] : [part];
}
