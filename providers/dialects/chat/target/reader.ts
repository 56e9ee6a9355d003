import {
  type AnswerEvent,
  detected,
  isObject,
  type JsonObject,
  MALFORMED_EVENT,
  objectOr,
  objectsIn,
  type Prompt,
  type ReplyReader,
  type UpstreamRequest,
} from '../../../../src/core/index.js';
import { END, PartEvents, REPORTED } from '../../common/part-events.js';
import { explainsItself, reportsError } from '../../common/reported-error.js';
import { readUsage } from '../../common/usage.js';
import { choicesOf, completionName, native, stringOr } from '../fields.js';
import { failureOf, finishOf, isLoop, isNatural } from '../finish.js';
import { asDelta, MessageReader, saysSomething } from './message-reader.js';
import { addsUsage } from './relay.js';

const NO_ANSWER: AnswerEvent = {
  kind: 'error',
  error: detected('empty_reply', 'The reply holds no answer.'),
};

const CUT_AFTER_FINISH: AnswerEvent = {
  kind: 'error',
  error: detected('connection', 'The stream broke off in the middle of its answer.'),
};

/** Reads a reply's envelope and its choices. The first choice is the answer, and any others are extras. */
export class ChatReader implements ReplyReader {
  private readonly events = new PartEvents();
  private readonly message: MessageReader;
  private readonly choices: number;
  private readonly hidesUsage: boolean;
  private readonly requiresFinishReason: boolean;
  /** OpenAI's search models search once for each request, and their usage does not say so. */
  private readonly searches: boolean;
  /** A stream may name its service tier in one chunk and give its usage in another. */
  private tier: unknown;
  /** The provider was asked to keep the completion, which can then be fetched by its id. */
  private readonly isStored: boolean;
  private hasStarted = false;
  private hasFinished = false;
  /** By index, each choice that has been announced: its last chunk, once it has finished. */
  private readonly endings = new Map<unknown, JsonObject | undefined>();

  constructor(upstream: UpstreamRequest, prompt: Prompt | undefined) {
    this.message = new MessageReader(this.events, upstream.target.model, prompt);
    this.choices = prompt ? 1 : choicesOf(upstream.body);
    this.searches = !prompt && upstream.body.has('web_search_options');
    this.isStored = !prompt && upstream.body.get('store') === true;
    this.hidesUsage = !prompt && addsUsage(upstream);
    this.requiresFinishReason = upstream.target.requiresFinishReason;
  }

  endMarker(data: string): readonly AnswerEvent[] | undefined {
    return data.startsWith('[DONE]') ? [...this.end(true), END] : undefined;
  }

  event(chunk: unknown): readonly AnswerEvent[] {
    if (!isObject(chunk))
      return [explainsItself(chunk) ? REPORTED : { kind: 'error', error: MALFORMED_EVENT }];
    const choices = objectsIn(chunk.choices);
    // A ping may have a `message` too, so an error must also have a `code` or a `detail`.
    const isFlatError = !chunk.choices && Boolean(chunk.code || chunk.detail) && explainsItself(chunk);
    return this.read(chunk, choices, isFlatError ? REPORTED : errorIn(chunk, choices), false);
  }

  whole(json: unknown): readonly AnswerEvent[] {
    const reply = objectOr(json);
    const choices = objectsIn(reply.choices);
    let error = errorIn(reply, choices);
    if (choices.length === 0) error ??= explainsItself(json) ? REPORTED : NO_ANSWER;
    // An answer that was filtered, or had no room, may have no message at all.
    if (choices.some((choice) => !isObject(choice.message) && finishOf(choice.finish_reason) === 'stop'))
      error ??= NO_ANSWER;
    return this.read(reply, choices, error, true);
  }

  end(isClean: boolean): readonly AnswerEvent[] {
    // A part that is still open shows that the finish reason came early.
    const hasRunOn = this.hasFinished && this.events.hasOpenPart;
    if (!isClean) return hasRunOn ? [CUT_AFTER_FINISH] : [];
    if (hasRunOn || !this.requiresFinishReason) this.message.close();
    // A server that ignores `n` shows it only by ending cleanly with fewer choices.
    if (hasRunOn || !this.hasFinished) this.finish();
    return this.events.take();
  }

  private read(reply: JsonObject, choices: JsonObject[], error: AnswerEvent | undefined, isWhole: boolean) {
    const { events } = this;
    if (!error && !this.hasStarted && choices.length > 0) {
      this.hasStarted = true;
      const [id, model] = [stringOr(reply.id) || undefined, stringOr(reply.model) || undefined];
      events.push({ kind: 'start', id, model, native: native(reply) });
      if (id && this.isStored) events.push({ kind: 'reference', name: completionName(id) });
    }
    const wasOver = this.hasFinished || choices.length === 0;
    if (!error) this.readChoices(choices, isWhole);
    const told = events.take();
    this.tier = reply.service_tier ?? this.tier;
    let usage = readUsage(reply.usage ?? objectOr(reply.x_groq).usage ?? choices[0]?.usage, this.tier);
    if (usage && this.searches) usage = { ...usage, tools: usage.tools ?? [['web_search', 1]] };
    // Gateways give the usage chunk an empty choice.
    if (usage)
      told.push({ kind: 'usage', usage, isUnasked: this.hidesUsage && wasOver && told.length === 0 });
    if (error) told.push(error);
    return told;
  }

  private readChoices(choices: JsonObject[], isWhole: boolean): void {
    let ends = false;
    for (let position = 0; position < choices.length; position++) {
      const choice = choices[position] as JsonObject;
      const index = isWhole ? position : this.choices > 1 ? (choice.index ?? 0) : 0;
      const said = objectOr(isWhole ? choice.message : (choice.delta ?? choice.message));
      if (index === 0) this.message.read(said, choice.logprobs, isWhole);
      else this.readOther(choice, index, said, isWhole);
      const isLast = isWhole || Boolean(choice.finish_reason);
      if (isLast || !this.endings.has(index)) this.endings.set(index, isLast ? choice : undefined);
      if (isLast && index === 0) this.message.close(!isWhole && isNatural(choice.finish_reason));
      ends ||= isLast;
    }
    if (this.endings.size > Math.max(this.choices, choices.length))
      throw new Error('The reply has more choices than were asked for.');
    if (ends && (isWhole || this.endings.size === this.choices)) this.finish();
  }

  private readOther({ message, ...choice }: JsonObject, index: unknown, said: JsonObject, isWhole: boolean) {
    const finish_reason = choice.finish_reason ?? (isWhole ? 'stop' : null);
    const value = { ...choice, index, delta: message ? asDelta(said) : said, finish_reason };
    this.events.push({ kind: 'extra', native: native(value), isOutput: saysSomething(said) });
  }

  /** Emits the finish event, once every choice has finished. */
  private finish(): void {
    const reasons: unknown[] = [];
    for (const ending of this.endings.values()) {
      if (!ending) return;
      reasons.push(ending.finish_reason, ending.native_finish_reason);
    }
    const first = this.endings.get(0);
    if (!first) return;
    let reason = finishOf(...reasons);
    // Some servers say `stop` after a tool call, so the first choice's calls decide between these two.
    if (reason === 'stop' || reason === 'tool_calls')
      reason = this.message.hasCalls ? 'tool_calls' : finishOf(first.finish_reason);
    this.hasFinished = true;
    this.events.push({
      kind: 'finish',
      reason,
      native: native(first),
      isLoop: reasons.some(isLoop) || undefined,
    });
  }
}

function errorIn(reply: JsonObject, choices: JsonObject[]): AnswerEvent | undefined {
  if (reportsError(reply)) return REPORTED;
  for (const choice of choices) {
    const error = choice.error ? REPORTED : failureOf(choice);
    if (error) return error;
  }
  return undefined;
}
