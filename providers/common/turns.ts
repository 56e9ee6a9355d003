import { BadRequest, type ChatMessage, isObject, type JsonObject, parseJson } from '../../src/core/index.js';
import { asList, asObject, asString, optional, quoted, Untranslatable } from './checks.js';
import { portableId } from './names.js';
import { type CacheMark, cacheMarkOf, type Part, readParts, type Text, text } from './parts.js';
import { Verbatim } from './verbatim.js';

/** A tool call, together with its result. */
export interface Exchange {
  /** Unique in the history, and of characters that every vendor takes. */
  id: string;
  /** The id as the caller knows it. */
  givenId: string;
  name: string;
  /** Always an object. */
  args: Verbatim;
  extra: unknown;
  cache: CacheMark | undefined;
  result: Part[];
}

export interface UserTurn {
  role: 'user';
  /** The calls of the turn before, all of them and in their order. */
  answers: Exchange[];
  parts: Part[];
}

export interface AssistantTurn {
  role: 'assistant';
  parts: Text[];
  calls: Exchange[];
  thinkingBlocks?: unknown;
}

export type Turn = UserTurn | AssistantTurn;

export interface Conversation {
  system: Text[];
  /** They alternate, starting with the user, and none is empty. */
  turns: Turn[];
}

const NOTHING_SAID = '(empty)';
const NO_RESULT = [text('(no result was given)')];
const PORTABLE_ID = /^[\w-]{1,64}$/;

export const userTurn = (...parts: Part[]): UserTurn => ({ role: 'user', answers: [], parts });

export const isBlank = (part: Part): boolean => part.kind === 'text' && part.text.trim() === '';

/** Puts a history into the strict shape that both Anthropic and Gemini want. */
export function readConversation(messages: readonly ChatMessage[]): Conversation {
  if (messages.length === 0) throw new BadRequest('"messages" must hold at least one message.');
  const reader = new Reader();
  for (const [index, message] of messages.entries()) reader.read(message, `messages[${index}]`);
  return reader.finish();
}

class Reader {
  private system: Text[] = [];
  private readonly turns: Turn[] = [userTurn()];
  private readonly ids = new Set<string>();
  /** The calls that still await a result, by the id that the caller gave them. Some servers repeat ids. */
  private readonly waiting = new Map<string, { calls: Exchange[]; answered: number }>();

  read(message: ChatMessage, where: string): void {
    if (message.role === 'function' || message.function_call)
      throw new Untranslatable('legacy function calls');
    const parts = readParts(message.content, `${where}.content`).filter(
      (part) => message.role === 'tool' || !isBlank(part),
    );
    const last = parts.at(-1);
    if (last) last.cache ??= cacheMarkOf(message);
    switch (message.role) {
      case 'system':
      case 'developer':
        append(this.system, textsOnly(parts, 'a system message'));
        break;
      case 'user':
        // Neither vendor has a field for who is speaking.
        if (last && typeof message.name === 'string' && message.name) parts.unshift(text(`${message.name}:`));
        append(this.user().parts, parts);
        break;
      case 'assistant':
        this.assistant(message, textsOnly(parts, 'an assistant message'), where);
        break;
      case 'tool':
        this.result(asString(message.tool_call_id, `${where}.tool_call_id`), parts);
        break;
      default:
        throw new BadRequest(`"${where}.role" must be system, developer, user, assistant or tool.`);
    }
  }

  finish(): Conversation {
    const { turns } = this;
    const last = turns.at(-1) as Turn;
    if (last.role === 'assistant' && last.calls.length > 0) this.user();
    if (turns.length === 1 && last.parts.length === 0) [last.parts, this.system] = [this.system, []];
    for (const turn of turns) {
      if (turn.role === 'user' && turn.answers.length + turn.parts.length === 0)
        turn.parts.push(text(NOTHING_SAID));
    }
    return { system: this.system, turns };
  }

  private user(): UserTurn {
    const last = this.turns.at(-1) as Turn;
    if (last.role === 'user') return last;
    const turn: UserTurn = { role: 'user', answers: last.calls, parts: [] };
    this.turns.push(turn);
    return turn;
  }

  private assistant(message: ChatMessage, parts: Text[], where: string): void {
    if (message.audio) throw new Untranslatable('audio from an earlier answer');
    if (typeof message.refusal === 'string' && message.refusal.trim()) parts.push(text(message.refusal));
    const calls = optional(asList, message.tool_calls, `${where}.tool_calls`) ?? [];
    if (parts.length + calls.length === 0) return;

    let turn = this.turns.at(-1) as Turn;
    if (turn.role === 'user') {
      turn = { role: 'assistant', parts: [], calls: [] };
      this.turns.push(turn);
      this.waiting.clear();
    }
    turn.thinkingBlocks ??= message.thinking_blocks;
    append(turn.parts, parts);
    for (const [index, call] of calls.entries()) {
      const at = `${where}.tool_calls[${index}]`;
      turn.calls.push(this.call(asObject(call, at), at));
    }
  }

  private call(call: JsonObject, where: string): Exchange {
    if (call.type === 'custom') throw new Untranslatable('custom tools');
    const { name, arguments: args } = asObject(call.function, `${where}.function`);
    const givenId = optional(asString, call.id, `${where}.id`) ?? '';
    let id = givenId;
    while (!PORTABLE_ID.test(id) || this.ids.has(id)) id = portableId(id, String(this.ids.size));
    this.ids.add(id);
    const exchange: Exchange = {
      id,
      givenId,
      name: asString(name, `${where}.function.name`),
      args: readArguments(args, `${where}.function.arguments`),
      extra: call.extra_content,
      cache: cacheMarkOf(call),
      result: NO_RESULT,
    };
    const namesakes = this.waiting.get(givenId) ?? { calls: [], answered: 0 };
    namesakes.calls.push(exchange);
    this.waiting.set(givenId, namesakes);
    return exchange;
  }

  /** A result whose call was trimmed from the history is still worth reading. */
  private result(givenId: string, parts: Part[]): void {
    const turn = this.user();
    const namesakes = this.waiting.get(givenId);
    const call = namesakes?.calls[namesakes.answered++];
    if (call) call.result = parts;
    else
      append(turn.parts, [
        text(`Result of tool call ${quoted(givenId)}:`),
        ...parts.filter((part) => !isBlank(part)),
      ]);
  }
}

/** Vendors take only an object. Whatever else a model once wrote is kept, wrapped in one. */
function readArguments(args: unknown, where: string): Verbatim {
  const json = isObject(args) ? JSON.stringify(args) : asString(args ?? '', where).trim() || '{}';
  return new Verbatim(isObject(parseJson(json)) ? json : JSON.stringify({ arguments: json }));
}

function textsOnly(parts: Part[], place: string): Text[] {
  if (parts.every((part) => part.kind === 'text')) return parts;
  throw new Untranslatable(`media in ${place}`);
}

/** Spreading a very long list into `push` would overflow the stack. */
function append<T>(list: T[], more: readonly T[]): void {
  for (const item of more) list.push(item);
}
