import {
  type Answer,
  type AnswerEvent,
  type AnswerWriter,
  type Call,
  DONE_EVENT,
  type ErrorResponse,
  type EventOf,
  eventOf,
  eventsOf,
  type Frame,
  isObject,
  type JsonObject,
  objectsIn,
  type Usage,
} from '../../../../src/core/index.js';
import { openAiError } from '../../common/errors.js';
import { asksForUsage, omit, ownOf, stringOr } from '../fields.js';
import { finishOf } from '../finish.js';
import { DeltaWriter } from './delta-writer.js';
import { foldChoices } from './fold.js';
import { thoughtGatherer } from './gather-thoughts.js';

/** Writes an answer as chunks. A JSON reply is made by merging the same chunks. */
export class ChatWriter implements AnswerWriter {
  private readonly deltas: DeltaWriter;
  private readonly wantsUsage: boolean;
  private readonly askedModel: unknown;
  private readonly gatherThoughts: ReturnType<typeof thoughtGatherer> | undefined;
  private start: EventOf<'start'> | undefined;
  private head: JsonObject | undefined;
  private deltaStart: string | undefined;
  private hasRelayedFinish = false;
  private hasOtherChoices = false;

  constructor(private readonly call: Call) {
    this.deltas = new DeltaWriter(call);
    this.gatherThoughts = call.route.reasoning === 'field' ? thoughtGatherer() : undefined;
    this.wantsUsage = asksForUsage(call.body);
    this.askedModel = call.body.get('model');
  }

  relay({ events, raw = '', json }: Frame): string {
    // A caller that asked for no usage may read `choices[0]` of every chunk, so an all-zero usage chunk is hidden too.
    if (events.length === 0 && !this.wantsUsage && isBareUsage(json)) return '';
    for (const event of events) {
      if (event.kind === 'start') this.start ??= event;
      else if (event.kind === 'finish') this.hasRelayedFinish = true;
      else this.deltas.saw(event);
    }
    return raw;
  }

  write(event: AnswerEvent): string {
    const choice = this.choiceOf(event);
    if (!choice) return '';
    if (event.kind !== 'delta') return this.chunk({ choices: [choice] });
    // Everything but the delta is the same in nearly every chunk, so it is serialised once.
    this.deltaStart ??= `data: ${JSON.stringify(this.envelope).slice(0, -1)},"choices":[{"index":0,"delta":`;
    return `${this.deltaStart}${JSON.stringify(choice.delta)},"finish_reason":null}]}\n\n`;
  }

  end(finish: EventOf<'finish'>, usage: Usage): string {
    const last = this.hasRelayedFinish ? '' : this.chunk({ choices: [this.lastChoice(finish)] });
    return last + (this.wantsUsage ? this.chunk({ choices: [], usage: usageOf(usage) }) : '') + DONE_EVENT;
  }

  heartbeat(): string {
    return ': keep-alive\n\n';
  }

  fail(error: ErrorResponse): string {
    return eventOf({ error: openAiError(error) });
  }

  whole({ start = { kind: 'start' }, parts, extras, finish, usage }: Answer): string {
    const pieces = [start, ...parts.flatMap(eventsOf), ...extras].flatMap<JsonObject>(
      (event) => this.choiceOf(event) ?? [],
    );
    const choices = foldChoices([...pieces, this.lastChoice(finish as EventOf<'finish'>)]);
    const message = choices[0]?.message as JsonObject;
    message.refusal ??= null;
    if (!message.content && (message.tool_calls || message.refusal || message.function_call))
      message.content = null;
    return JSON.stringify({
      ...this.envelope,
      object: 'chat.completion',
      choices,
      usage: usage && usageOf(usage),
    });
  }

  private choiceOf(event: AnswerEvent): JsonObject | undefined {
    if (event.kind === 'start') {
      if (this.start) return undefined;
      this.start = event;
      return { index: 0, delta: { role: 'assistant', content: '' }, finish_reason: null };
    }
    if (event.kind === 'extra') {
      const choice = ownOf(event);
      if (!choice?.index) return choice && { ...choice, finish_reason: null };
      this.hasOtherChoices = true;
      return this.gatherThoughts?.(choice) ?? choice;
    }
    const delta = this.deltas.write(event);
    return delta && { index: 0, delta, finish_reason: null };
  }

  private lastChoice(finish: EventOf<'finish'>): JsonObject {
    const { reason, explanation } = finish;
    const delta = { ...this.deltas.signatures, ...(reason === 'content_filter' && { refusal: explanation }) };
    const own = omit(ownOf(finish) ?? {}, ['delta', 'message', 'logprobs', 'usage']);
    // The event has the worst reason of all the choices, but the first choice must report its own.
    const given = this.hasOtherChoices ? finishOf(own.finish_reason) : reason;
    let finish_reason: string = given === 'paused' || given === 'overflow' ? 'length' : given;
    if (given === 'stop' && this.deltas.hasCalls) finish_reason = 'tool_calls';
    else if (given === 'stop' && own.finish_reason === 'function_call') finish_reason = 'function_call';
    return { ...own, index: 0, delta, finish_reason };
  }

  private chunk(fields: JsonObject): string {
    return eventOf({ ...this.envelope, ...fields });
  }

  /** The fields that every chunk repeats: the first leg's id and model, and any that its provider added. */
  private get envelope(): JsonObject {
    if (this.head) return this.head;
    const own = omit(ownOf(this.start) ?? {}, ['choices', 'usage', 'obfuscation']);
    this.head = {
      ...own,
      id: this.start?.id || stringOr(own.id) || `chatcmpl-${this.call.id}`,
      object: 'chat.completion.chunk',
      created: own.created ?? Math.floor(this.call.startedAt / 1000),
      model: this.start?.model ?? this.askedModel,
    };
    return this.head;
  }
}

const isBareUsage = (chunk: unknown) =>
  isObject(chunk) && isObject(chunk.usage) && objectsIn(chunk.choices).length === 0;

function usageOf({ prompt, completion, cached, cacheWrite, reasoning, cost }: Usage): JsonObject {
  return {
    prompt_tokens: prompt,
    completion_tokens: completion,
    total_tokens: prompt + completion,
    prompt_tokens_details: { cached_tokens: cached, cache_write_tokens: cacheWrite || undefined },
    completion_tokens_details: { reasoning_tokens: reasoning },
    cost,
  };
}
