import {
  type AnswerEvent,
  type AnswerPart,
  detected,
  type EventOf,
  type Finish,
  Nesting,
  type Plan,
  type RawError,
  type Usage,
} from '../../core/index.js';

const modelsOwn = (reason: 'empty_reply' | 'server_error' | 'content_policy', message: string): RawError => ({
  kind: 'detected',
  reason,
  message,
  isModelsOwn: true,
});

const NO_CALL = modelsOwn('server_error', 'The model stopped for a tool call that never came.');
const HALF_CALL = modelsOwn('server_error', "The model stopped in the middle of a tool call's arguments.");
const SILENT = modelsOwn('empty_reply', 'The model said nothing.');
const OVERFLOW = detected('context_overflow', 'The context window ran out before the model could answer.');
const EMPTY = detected('empty_reply', 'The reply ended before any content.');
const UNFINISHED = detected(
  'connection',
  'The stream ended with no finish reason. If this server never sends one, set requires_finish_reason: false on its provider.',
);

/** Decides, over any dialect's events, when a reply has begun and whether it is whole. Content outranks the finish reason. */
export class ReplyCheck {
  usage: Usage | undefined;
  /** An estimate, for when no usage is reported. */
  outputTokens = 0;
  /** There is something to show, if only reasoning, so a stream can commit. */
  hasOutput = false;
  /** There is text, a tool call or other output for the caller to use. */
  hasAnswer = false;
  finish: EventOf<'finish'> | undefined;
  /** Output came after the finish reason, which therefore did not mark the end. */
  private ranOn = false;
  private part: AnswerPart['kind'] | undefined;
  private hasCall = false;
  /** Follows the arguments of the open tool call. */
  private nesting: Nesting | undefined;
  private hasHalfCall = false;

  constructor(private readonly plan: Plan) {}

  /** Returns the error that this event shows, if any. */
  read(event: AnswerEvent): RawError | undefined {
    switch (event.kind) {
      case 'delta':
        return this.extend(event.text);
      case 'open':
        return this.open(event.part);
      case 'extra':
        if (event.isOutput) this.hasOutput = this.hasAnswer = true;
        return undefined;
      case 'usage':
        this.usage = event.usage;
        return undefined;
      case 'finish':
        this.finish = event;
        this.ranOn = false;
        return this.judge(event.reason);
      default:
        return undefined;
    }
  }

  /** Why the reply is not whole if it stops here. One that has finished is, whatever became of the connection. */
  incompleteReason(isClean: boolean): RawError | undefined {
    if (!this.finish) return this.hasOutput ? UNFINISHED : EMPTY;
    if (!this.ranOn) return undefined;
    return isClean ? this.judge(this.finish.reason) : UNFINISHED;
  }

  /** Why a whole reply is worth another try. It can still be delivered, since silence can be right. */
  emptyReason(): RawError | undefined {
    const { reason, explanation = 'A content filter stopped the model.' } = this.finish ?? {};
    if (this.hasAnswer) return undefined;
    if (reason === 'content_filter' && this.plan.failsOnFilter)
      return modelsOwn('content_policy', explanation);
    return reason === 'stop' ? SILENT : undefined;
  }

  private open(part: AnswerPart): undefined {
    this.hasHalfCall ||= this.nesting?.isOpen === true;
    this.ranOn = this.finish !== undefined;
    this.part = part.kind;
    this.nesting = part.kind === 'tool-call' && !part.isFreeform ? new Nesting() : undefined;
    this.hasCall ||= part.kind === 'tool-call' || part.kind === 'opaque';
    if (this.hasCall) this.hasOutput = this.hasAnswer = true;
  }

  private extend(text: string): undefined {
    // Most providers send a token an event; the others send several.
    this.outputTokens += text.length < 8 ? 1 : text.length / 4;
    this.ranOn = this.finish !== undefined;
    this.nesting?.read(text);
    if (this.hasAnswer || text.trim() === '') return;
    this.hasOutput = true;
    this.hasAnswer = this.part !== 'reasoning';
  }

  private judge(reason: Finish): RawError | undefined {
    if (reason === 'overflow' && !this.hasAnswer) return OVERFLOW;
    if (reason !== 'stop' && reason !== 'tool_calls') {
      // The reason itself tells the caller that the answer was cut short.
      this.hasOutput ||= !this.emptyReason();
      return undefined;
    }
    if (this.plan.judgesToolCalls && this.hasAnswer) return undefined;
    if (reason === 'tool_calls' && !this.hasCall) return NO_CALL;
    return this.hasHalfCall || this.nesting?.isOpen ? HALF_CALL : undefined;
  }
}
