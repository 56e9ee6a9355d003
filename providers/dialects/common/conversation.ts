// A history in the strict shape that every vendor takes: turns that alternate, and each call with its result.
import {
  isObject,
  type Media,
  mapInSteps,
  mayBeInexact,
  type Part,
  type Prompt,
  parseArguments,
  type Reasoning,
  type Steps,
  type Text,
  type ToolCall,
  type ToolResult,
  type Turn,
  textPart,
  Verbatim,
} from '../../../src/core/index.js';
import { portableId } from './names.js';
import { NO_RESULT_TEXT, OpenCalls, strayResultHeading } from './open-calls.js';

export type Content = Text | Media;

/** A tool call, together with its result. */
export interface PairedCall extends ToolCall {
  /** Unique in the history, and of characters that every vendor takes. */
  readonly id: string;
  /** The id as the caller knows it. */
  readonly givenId: string;
  /** Always an object. */
  readonly args: Verbatim;
  result: Pick<ToolResult, 'isError' | 'cache'> & { readonly parts: Content[] };
}

export interface UserTurn {
  readonly role: 'user';
  /** The calls of the turn before, all of them and in their order. */
  readonly answers: PairedCall[];
  readonly parts: Content[];
  /** The system messages that follow this turn, for a model that takes them in the middle of a history. */
  system?: Text[];
}

export interface AssistantTurn {
  readonly role: 'assistant';
  /** In the model's order. The reasoning may be any vendor's. */
  readonly parts: (Text | Reasoning | PairedCall)[];
  readonly calls: PairedCall[];
}

export type StrictTurn = UserTurn | AssistantTurn;

export interface Conversation {
  readonly system: Text[];
  /** They alternate, starting with the user, and each has something besides reasoning. */
  readonly turns: StrictTurn[];
}

/** Fills a turn that must exist, since vendors refuse an empty one. */
export const NOTHING_SAID = '(empty)';
const NO_RESULT = { parts: [textPart(NO_RESULT_TEXT)] };
const PORTABLE_ID = /^[\w-]{1,64}$/;

export const userTurn = (...parts: Content[]): UserTurn => ({ role: 'user', answers: [], parts });

export const isBlank = (part: Part): boolean => part.kind === 'text' && part.text.trim() === '';

const isContent = (part: Part): part is Content => part.kind === 'text' || part.kind === 'media';

/**
 * A system message in the middle of a history stays where it is, since moving it to the front would change the start
 * of the prompt and lose its cache. It joins the user's turn, unless the model `takesSystemTurns`.
 */
export function* conversationOf({ turns }: Prompt, { takesSystemTurns = false } = {}): Steps<Conversation> {
  const builder = new ConversationBuilder(takesSystemTurns);
  yield* mapInSteps(turns, (turn) => builder.add(turn));
  return builder.finish();
}

class ConversationBuilder {
  private readonly system: Text[] = [];
  private readonly turns: StrictTurn[] = [userTurn()];
  private readonly ids = new Set<string>();
  /** By the ids that the caller gave them. */
  private readonly openCalls = new OpenCalls<PairedCall>();
  /** Reasoning waits here, since it joins a turn only if text or a call follows it. */
  private reasoning: Reasoning[] = [];

  constructor(private readonly takesSystemTurns: boolean) {}

  add({ role, parts, name }: Turn): void {
    // Few vendors have a field for who is speaking.
    if (role === 'user' && name && !parts.every(isBlank)) this.user().parts.push(textPart(`${name}:`));
    if ((role === 'user' || role === 'tool') && this.reasoning.length > 0) this.reasoning = [];
    for (const part of parts) {
      if (isBlank(part)) continue;
      if (part.kind === 'tool-result') this.result(part);
      else if (part.kind === 'reasoning') this.reasoning.push(part);
      else if (part.kind === 'tool-call') this.assistant(this.paired(part));
      else if (part.kind === 'text' && role === 'system') this.instruction(part);
      else if (part.kind === 'text' && role === 'assistant') this.assistant(part);
      // Only the user's turn takes media.
      else if (isContent(part)) this.user().parts.push(part);
    }
  }

  finish(): Conversation {
    const { turns, system } = this;
    const last = turns.at(-1) as StrictTurn;
    if (last.role === 'assistant' && last.calls.length > 0) this.user();
    if (turns.length === 1 && last.parts.length === 0) turns[0] = { ...userTurn(), parts: system.splice(0) };
    for (const turn of turns) {
      if (turn.role === 'user' && turn.answers.length + turn.parts.length === 0)
        turn.parts.push(textPart(NOTHING_SAID));
    }
    return { system, turns };
  }

  private instruction(part: Text): void {
    const hasBegun = this.turns.length > 1 || this.turns[0]?.parts.length;
    if (!hasBegun) return void this.system.push(part);
    const turn = this.user();
    if (!this.takesSystemTurns) return void turn.parts.push(part);
    turn.system ??= [];
    turn.system.push(part);
  }

  private user(): UserTurn {
    const last = this.turns.at(-1) as StrictTurn;
    if (last.role === 'user') return last;
    const turn: UserTurn = { role: 'user', answers: last.calls, parts: [] };
    this.turns.push(turn);
    return turn;
  }

  private assistant(part: Text | PairedCall): void {
    let turn = this.turns.at(-1) as StrictTurn;
    if (turn.role === 'user') {
      turn = { role: 'assistant', parts: [], calls: [] };
      this.turns.push(turn);
      this.openCalls.close();
    }
    if (this.reasoning.length > 0) for (const thought of this.reasoning.splice(0)) turn.parts.push(thought);
    turn.parts.push(part);
    if (part.kind === 'text') return;
    turn.calls.push(part);
    this.openCalls.add(part.givenId, part);
  }

  private paired(call: ToolCall): PairedCall {
    const id = unusedId(call.id, this.ids);
    const { kind, name, text, cache, native, isFreeform } = call;
    // The fields are listed because a spread would double the time that a long history takes.
    return {
      kind,
      id,
      name,
      text,
      cache,
      native,
      isFreeform,
      givenId: call.id,
      args: argumentsOf(call),
      result: NO_RESULT,
    };
  }

  /** A result whose call was trimmed from the history is still worth reading. */
  private result({ id, parts: given, isError, cache }: ToolResult): void {
    const turn = this.user();
    const parts = given.filter(isContent);
    const call = this.openCalls.answer(id);
    if (call) call.result = { parts, isError, cache };
    else
      for (const part of [textPart(strayResultHeading(id)), ...parts])
        if (!isBlank(part)) turn.parts.push(part);
  }
}

/** Gives this id, or one derived from it if a vendor would refuse it or it is taken, and adds that to `used`. */
export function unusedId(given: string, used: Set<string>): string {
  let id = given;
  while (!PORTABLE_ID.test(id) || used.has(id)) id = portableId(id, String(used.size));
  used.add(id);
  return id;
}

/** Vendors take only an object. Whatever else a model once wrote is kept, wrapped in one. */
export function argumentsOf({ text }: ToolCall): Verbatim {
  const json = text.trim() || '{}';
  const value = parseArguments(json);
  if (!isObject(value)) return new Verbatim(JSON.stringify({ arguments: json }));
  return new Verbatim(json, mayBeInexact(json) ? undefined : value);
}
