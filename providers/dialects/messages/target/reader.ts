import {
  type AnswerEvent,
  detected,
  isObject,
  type JsonObject,
  type Prompt,
  type ReplyReader,
  type Usage,
} from '../../../../src/core/index.js';
import { ALIVE, END, failed, REPORTED } from '../../common/part-events.js';
import { explainsItself, reportsError } from '../../common/reported-error.js';
import { blocksIn, native, withExactInputs } from '../fields.js';
import { containerMade, threadMade } from '../references.js';
import { FINISHES } from '../stop-reasons.js';
import { Layout } from '../thoughts.js';
import { readUsage } from '../usage.js';
import { JsonAnswer } from './json-answer.js';
import { ReplyBlocks } from './reply-blocks.js';
import { wantsAnyJson } from './translate.js';

const CONTAINER_USE = ['code_execution', 1] as const;

const isNatural = (reason: unknown) => reason === 'end_turn' || reason === 'tool_use';

const modelError = (message: string): AnswerEvent => ({
  kind: 'error',
  error: { kind: 'detected', reason: 'server_error', message, isModelsOwn: true },
});

/** A JSON reply is read like a stream whose first event holds all of it. */
export class MessagesReader implements ReplyReader {
  private readonly blocks: ReplyBlocks;
  private readonly jsonAnswer: JsonAnswer | undefined;
  /** Set only for a translated request, since a Messages caller sends the thinking blocks back itself. */
  private readonly layout: Layout | undefined;
  private usage: Usage | undefined;
  private stop: JsonObject = {};
  private hasContainer = false;
  private isFinished = false;
  /** A block has begun since the stop reason. */
  private hasRunOn = false;

  constructor(
    attemptId: string,
    prompt: Prompt | undefined,
    private readonly isInThread = false,
  ) {
    this.jsonAnswer = prompt && wantsAnyJson(prompt.options) ? new JsonAnswer() : undefined;
    this.layout = prompt && new Layout();
    this.blocks = new ReplyBlocks(attemptId, this.jsonAnswer);
  }

  event(json: unknown): AnswerEvent[] {
    if (!isObject(json)) return [];
    if (reportsError(json)) return [REPORTED];
    const { type, index, message, content_block: block, delta, usage, ...rest } = json;
    switch (type) {
      case 'message_start':
        if (isObject(message)) this.begin(message, message.content);
        break;
      case 'content_block_start':
        if (isObject(block)) this.blocks.open(index, block);
        this.hasRunOn = this.isFinished;
        break;
      case 'content_block_delta':
        if (isObject(delta)) this.blocks.extend(index, delta);
        break;
      case 'content_block_stop':
        this.blocks.close(index);
        break;
      case 'message_delta':
        this.count(usage, isObject(delta) && delta.container);
        if (!isObject(delta) || !delta.stop_reason) break;
        this.stop = { ...delta, usage, ...rest };
        // A stop reason may come early, and the rest of an open block after it.
        if (this.blocks.hasOpenBlock && isNatural(delta.stop_reason)) break;
        return this.finish();
      case 'message_stop':
        return [...this.finish(), END];
      case 'ping':
        return this.blocks.isAtWork ? [ALIVE] : [];
    }
    return this.take();
  }

  end(): AnswerEvent[] {
    if (!this.isFinished) return [];
    return [{ kind: 'error', error: detected('connection', 'The stream ended before its last event.') }];
  }

  whole(json: unknown, text: string): AnswerEvent[] {
    if (isObject(json) && reportsError(json)) return [REPORTED];
    if (!isObject(json) || !Array.isArray(json.content))
      return [explainsItself(json) ? REPORTED : failed('The reply holds no message.')];
    this.begin(json, withExactInputs(json.content, text));
    return this.finish();
  }

  private begin(message: JsonObject, blocks: unknown): void {
    const { content, stop_reason, stop_sequence, stop_details, ...envelope } = message;
    const [id, model] = [message.id, message.model].map(
      (name) => (typeof name === 'string' && name) || undefined,
    );
    this.blocks.events.push({ kind: 'start', id, model, native: native(envelope) });
    if (id && this.isInThread) this.blocks.events.push(threadMade(id));
    this.stop = { stop_reason, stop_sequence, stop_details, usage: message.usage };
    this.count(message.usage, message.container);
    for (const [index, block] of blocksIn(blocks).entries()) {
      this.blocks.open(index, block);
      this.blocks.close(index);
    }
  }

  private count(usage: unknown, container: unknown): void {
    if (isObject(container) && typeof container.id === 'string')
      this.blocks.events.push(containerMade(container.id));
    if (!isObject(usage)) return;
    this.usage = readUsage(usage, this.usage);
    // A container is billed by the hour, which no usage reports.
    this.hasContainer ||= isObject(container);
    const { tools = [] } = this.usage;
    if (this.hasContainer && !tools.some(([name]) => name === CONTAINER_USE[0]))
      this.usage = { ...this.usage, tools: [...tools, CONTAINER_USE] };
    if (this.usage.prompt + this.usage.completion > 0)
      this.blocks.events.push({ kind: 'usage', usage: this.usage });
  }

  private finish(): AnswerEvent[] {
    if (this.isFinished && !this.hasRunOn) return this.take();
    this.isFinished = true;
    this.hasRunOn = false;
    this.blocks.closeAll();
    return [...this.take(), ...(this.layout?.sessionData() ?? []), this.verdict()];
  }

  private verdict(): AnswerEvent {
    const { stop_reason: given, stop_details: details } = this.stop;
    let reason = FINISHES.get(given);
    if (!reason) {
      const message = `The model stopped without finishing: ${given ?? 'no reason given'}.`;
      return given === 'schema_enforcement_failed' ? modelError(message) : failed(message);
    }
    if (reason === 'stop' && this.blocks.calls > 0) reason = 'tool_calls';
    if (reason === 'stop' && this.jsonAnswer?.isValid === false)
      return modelError('The model did not answer with a JSON object.');
    const explanation =
      isObject(details) && typeof details.explanation === 'string' ? details.explanation : undefined;
    return { kind: 'finish', reason, native: native(this.stop), explanation };
  }

  private take(): AnswerEvent[] {
    const events = this.blocks.events.take();
    if (this.layout) for (const event of events) this.layout.add(event);
    return events;
  }
}
