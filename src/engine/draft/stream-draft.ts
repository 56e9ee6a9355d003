import {
  type Attempt,
  type ChatChunk,
  type ChatDelta,
  type ChatToolCall,
  DONE_EVENT,
  dataOf,
  EventSplitter,
  eventOf,
  isObject,
  parseJson,
  reasoningOf,
  textOf,
} from '../../core/index.js';
import type { Outlet, Sink } from '../sink.js';
import { type Draft, finishWith, type Mode, usageOfLegs } from './draft.js';
import { Seam } from './seam.js';
import { ToolDeltas } from './tool-deltas.js';
import { halfCharacterLength, UnsentText } from './unsent-text.js';

type Choice = ChatChunk['choices'][number];

/**
 * Makes one stream of several legs. The first leg's events pass as they came; later ones take its id.
 * From a finish reason on, events wait, since a rescue may yet follow.
 */
export class StreamDraft implements Draft, Outlet {
  sentToClient = false;
  toolCallsSent = false;
  text = '';
  reasoning = '';
  toolCalls: readonly ChatToolCall[] = [];
  finish: string | undefined;
  private mode: Mode = 'continue';
  private isEdited = false;
  private isFinishSpoken = false;
  /** Where in `text` this leg began. */
  private legStart = 0;
  private head: Partial<ChatChunk> | undefined;
  /** Set on every leg that follows something the caller has seen. */
  private seam: Seam | undefined;
  private deltas = new ToolDeltas();
  private readonly unsent: UnsentText;
  /** Events to write, once one of them has something to say. */
  private output = '';
  private tail: { raw: string; chunk: ChatChunk | undefined }[] = [];
  private tailSize = 0;

  constructor(
    private readonly sink: Sink,
    private readonly holdsToolCalls: boolean,
  ) {
    this.unsent = new UnsentText(holdsToolCalls);
  }

  get held(): number {
    return this.text.length + this.reasoning.length + this.deltas.size + this.output.length + this.tailSize;
  }

  expect(mode: Mode): void {
    this.mode = mode;
  }

  open(): Outlet {
    this.isEdited ||= this.sentToClient || this.finish !== undefined;
    if (this.mode === 'redo') this.takeBack(0);
    this.legStart = this.text.length;
    if (!this.sentToClient) [this.head, this.output] = [undefined, ''];
    this.seam = this.sentToClient || this.text ? new Seam(this.text, this.mode) : undefined;
    this.deltas = new ToolDeltas();
    this.toolCalls = this.deltas.calls;
    this.finish = undefined;
    this.tail = [];
    this.tailSize = 0;
    return this;
  }

  write(events: Buffer): boolean {
    const splitter = new EventSplitter();
    for (const event of splitter.push(events.toString())) this.receive(event);
    if (splitter.partial) this.receive(splitter.partial);
    return this.flush();
  }

  whenDrained(resume: () => void): void {
    this.sink.whenDrained(resume);
  }

  close(isWhole: boolean): void {
    if (isWhole) {
      const rest = this.seam?.push('', true) ?? '';
      this.text += rest;
      this.say({ content: this.unsent.pass(rest) });
      // The next leg cannot supply the other half of a character.
      if (this.finish === 'length') this.takeBack(this.text.length - halfCharacterLength(this.text));
    } else {
      // Nor may it finish a tool call that this one began in its text.
      this.takeBack(this.legStart);
      if (!this.isFinishSpoken) this.finish = undefined;
    }
    this.flush();
  }

  amend(text: string, toolCalls: readonly ChatToolCall[]): void {
    this.isEdited = true;
    this.unsent.text = text.slice(this.text.length - this.unsent.text.length);
    this.toolCalls = toolCalls;
    this.finish = finishWith(toolCalls, this.finish);
  }

  deliver(attempts: readonly Attempt[]): void {
    const calls = this.holdsToolCalls ? this.toolCalls.map((call, index) => ({ ...call, index })) : [];
    this.say({ content: this.unsent.take(), ...(calls.length > 0 && { tool_calls: calls }) });
    const usage = usageOfLegs(attempts);
    const ending = this.tail.find(({ chunk }) => chunk?.choices?.[0]?.finish_reason)?.chunk;
    for (const { raw, chunk } of this.tail) {
      if (!this.isEdited || !chunk) {
        this.output += raw;
        continue;
      }
      const finish = chunk === ending ? this.finish : null;
      const choices = (chunk.choices ?? []).map((choice) => ({ ...choice, finish_reason: finish }));
      this.output += eventOf({ ...chunk, ...this.head, choices, usage: chunk.usage && usage });
    }
    if (this.isEdited && !this.tail.at(-1)?.raw.includes('[DONE]')) this.output += DONE_EVENT;
    this.sentToClient = true;
    this.flush();
    this.sink.end();
  }

  private receive(raw: string): void {
    const data = dataOf(raw);
    const parsed = parseJson(data ?? '');
    const chunk = isObject(parsed) ? (parsed as unknown as ChatChunk) : undefined;
    const choice = Array.isArray(chunk?.choices) ? chunk.choices.find(isObject) : undefined;
    if (chunk && choice) this.receiveChoice(raw, chunk, choice);
    else if (this.finish !== undefined || data?.startsWith('[DONE]')) this.postpone(raw, chunk);
    else if (!this.seam || !chunk) this.output += raw;
  }

  private receiveChoice(raw: string, chunk: ChatChunk, choice: Choice): void {
    this.head ??= { id: chunk.id, object: chunk.object, created: chunk.created, model: chunk.model };
    const delta = isObject(choice.delta) ? choice.delta : {};
    const { role, content, tool_calls: listed, ...others } = delta;
    const calls = Array.isArray(listed) && listed.length > 0 ? listed : undefined;
    const piece = textOf(content);
    const said = this.seam ? this.seam.push(piece) : piece;
    const sent = this.unsent.pass(said);
    const sentCalls = this.holdsToolCalls ? undefined : calls;
    this.text += said;
    this.reasoning += reasoningOf(delta);
    if (calls) this.deltas.add(calls);
    this.toolCallsSent ||= Boolean(sentCalls ?? others.function_call);

    const isIntact = !this.seam && sent === piece && sentCalls === calls;
    const saysSomething = Boolean(sent || sentCalls) || Object.values(others).some(Boolean);
    const edited = { ...others, content: sent || undefined, tool_calls: sentCalls };
    this.finish ??= choice.finish_reason || undefined;
    const mayBeRescued = this.holdsToolCalls || this.finish === 'length' || this.unsent.text !== '';

    if (this.finish === undefined || (isIntact && !mayBeRescued && this.tail.length === 0)) {
      if (isIntact) this.output += raw;
      else if (saysSomething || (role && !this.seam)) this.say(edited, choice);
      this.sentToClient ||= saysSomething;
      this.isFinishSpoken = this.sentToClient && this.finish !== undefined;
    } else if (isIntact && !saysSomething) {
      this.postpone(raw, chunk);
    } else {
      if (saysSomething) this.say(edited, choice);
      const bare = { ...chunk, choices: [{ index: 0, delta: {}, finish_reason: choice.finish_reason }] };
      this.postpone(eventOf(bare), bare);
    }
  }

  private say(delta: ChatDelta, choice?: Choice): void {
    const saysSomething = Object.values(delta).some(Boolean);
    if (!saysSomething && !choice) return;
    const opening = this.sentToClient ? undefined : { role: 'assistant' };
    const choices = [{ ...choice, index: 0, delta: { ...opening, ...delta }, finish_reason: null }];
    this.output += eventOf({ ...this.head, choices });
    this.sentToClient ||= saysSomething;
  }

  /** Forgets the text from `at` on, as far as the caller has not had it. */
  private takeBack(at: number): void {
    const sent = this.text.length - this.unsent.take().length;
    this.text = this.text.slice(0, Math.max(sent, at));
    this.say({ content: this.unsent.pass(this.text.slice(sent)) });
  }

  private postpone(raw: string, chunk: ChatChunk | undefined): void {
    this.tail.push({ raw, chunk });
    this.tailSize += raw.length;
  }

  private flush(): boolean {
    if (!this.sentToClient || this.output === '') return true;
    const events = Buffer.from(this.output);
    this.output = '';
    return this.sink.write(events);
  }
}
