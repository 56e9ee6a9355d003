import {
  type AnswerEvent,
  type AnswerPart,
  detected,
  type EventOf,
  type Plan,
  type RawError,
  specialTokenIn,
  type Usage,
} from '../../core/index.js';
import { ArgumentsCheck } from './checks/arguments.js';
import { type Judge, modelsOwn } from './checks/judge.js';

const NO_CALL = modelsOwn('server_error', 'The model stopped for a tool call that never came.');
const HALF_CALL = modelsOwn(
  'malformed_tool_call',
  "The model stopped in the middle of a tool call's arguments.",
);
const NOT_JSON = modelsOwn('malformed_tool_call', "A tool call's arguments are not one JSON value.");
const BAD_NAME = modelsOwn(
  'malformed_tool_call',
  "A tool call has one of the model's special tokens in its name.",
);
const LEAKED = modelsOwn(
  'leaked_tool_call',
  'The model wrote a tool call as text, and its server did not parse it.',
);
const LOOPED = modelsOwn('repetition', 'The server stopped the model for repeating itself.');
const ONLY_THOUGHTS = modelsOwn('no_answer', 'The model thought, and then said nothing.');
const SILENT = modelsOwn('empty_reply', 'The model said nothing.');
const OVERFLOW = detected('context_overflow', 'The context window ran out before the model could answer.');
const EMPTY = detected('empty_reply', 'The reply ended before any content.');
const UNFINISHED = detected(
  'connection',
  'The stream ended with no finish reason. If this server never sends one, set requires_finish_reason: false on its provider.',
);

/**
 * Decides, over any dialect's events, when a reply has begun and whether it is whole. Content outranks the finish
 * reason. A finish reason may come early, so a reply is condemned for how it ends only once it has ended.
 */
export class ReplyCheck {
  usage: Usage | undefined;
  /** An estimate, for when no usage is reported. */
  outputTokens = 0;
  /** There is something to show, if only reasoning, so a stream can commit. */
  hasOutput = false;
  /** There is text, a tool call or other output for the caller to use. */
  hasAnswer = false;
  finish: EventOf<'finish'> | undefined;
  /** Output has come after a finish reason, so this server's finish reasons do not mark the end. */
  private ranOn = false;
  private part: AnswerPart['kind'] | undefined;
  private hasToolCall = false;
  /** There is output of a kind that only its own dialect has. */
  private hasOther = false;
  private arguments: ArgumentsCheck | undefined;
  /** What is wrong with a tool call that has closed. A token limit would excuse it. */
  private badCall: RawError | undefined;
  /** What was wrong with the reply at its first finish reason. */
  private flaw: RawError | undefined;

  constructor(
    private readonly plan: Plan,
    /** Undefined where answers are not checked. */
    readonly judge: Judge | undefined,
    /** The reply is to extend an answer, and its seam decides what it must add. */
    private readonly isJoined: boolean,
  ) {}

  /** Returns the error that this event shows, if no later event could undo it. */
  read(event: AnswerEvent): RawError | undefined {
    switch (event.kind) {
      case 'delta':
        return this.extend(event.text);
      case 'open':
        return this.open(event.part);
      case 'close':
        return this.close();
      case 'extra':
        if (event.isOutput) this.hasOutput = this.hasAnswer = this.hasOther = true;
        return undefined;
      case 'usage':
        this.usage = event.usage;
        return undefined;
      case 'finish':
        this.finish = event;
        // A stream that has run on is judged at its end alone, or each of its chunks might cost a verdict.
        if (!this.ranOn) this.flaw = this.flawAt(event);
        return undefined;
      default:
        return undefined;
    }
  }

  /** Whether the reply may yet fail for how it ended, so that a frame which would make it look whole must wait. */
  isInDoubt(events: readonly AnswerEvent[]): boolean {
    const { finish, usage, judge } = this;
    if (!finish || this.ranOn) return this.badCall !== undefined;
    if (this.flaw || this.emptyReason()) return true;
    if (usage) return judge?.cutPrompt(usage) !== undefined;
    return judge?.mayFindCut === true && !events.some(({ kind }) => kind === 'delta');
  }

  /** Whether a stream has output that the caller can be given. */
  get canCommit(): boolean {
    if (!this.hasOutput) return false;
    return this.hasToolCall || this.plan.judgesToolCalls === true || !this.judge?.opensWithCall;
  }

  /** Why the reply is no answer if it stops here. One that has finished is whole, whatever became of the connection. */
  verdict(cut: RawError | undefined, isClean: boolean): RawError | undefined {
    const { finish, usage, ranOn } = this;
    if (!finish) return cut ?? (this.hasOutput ? UNFINISHED : EMPTY);
    if (ranOn && !isClean) return cut ?? UNFINISHED;
    return (usage && this.judge?.cutPrompt(usage)) ?? (ranOn ? this.flawAt(finish) : this.flaw);
  }

  /** Why a whole reply is worth another try. It can still be delivered, since silence can be right. */
  emptyReason(): RawError | undefined {
    const { reason, explanation = 'A content filter stopped the model.' } = this.finish ?? {};
    if (reason === 'content_filter' && this.plan.failsOnFilter && !this.hasAnswer)
      return modelsOwn('content_policy', explanation);
    if (reason !== 'stop') return undefined;
    if (!this.hasOutput) return SILENT;
    return this.judge && !this.hasAnswer && !this.isJoined ? ONLY_THOUGHTS : undefined;
  }

  private open(part: AnswerPart): RawError | undefined {
    this.close();
    this.ranOn ||= this.finish !== undefined;
    this.part = part.kind;
    this.hasToolCall ||= part.kind === 'tool-call';
    this.hasOther ||= part.kind === 'opaque';
    if (this.hasToolCall || this.hasOther) this.hasOutput = this.hasAnswer = true;
    if (part.kind !== 'tool-call' || this.plan.judgesToolCalls) return undefined;
    this.arguments = part.isFreeform ? undefined : new ArgumentsCheck();
    return this.judge && specialTokenIn(part.name) >= 0 ? BAD_NAME : undefined;
  }

  private extend(text: string): RawError | undefined {
    const { judge, part } = this;
    // Most providers send a token an event; the others send several.
    this.outputTokens += text.length < 8 ? 1 : text.length / 4;
    this.ranOn ||= this.finish !== undefined;
    this.arguments?.read(text);
    const loop = judge?.read(part, text);
    if (!this.hasAnswer && text.trim() !== '') {
      this.hasOutput = true;
      this.hasAnswer = part !== 'reasoning' && (judge?.hasText ?? true);
    }
    return loop;
  }

  private close(): undefined {
    this.badCall ??= this.flawInArguments();
    this.arguments = undefined;
  }

  private flawInArguments(): RawError | undefined {
    if (this.arguments?.stopsShort) return HALF_CALL;
    return this.judge && this.arguments?.isJson === false ? NOT_JSON : undefined;
  }

  private flawAt({ reason, isLoop }: EventOf<'finish'>): RawError | undefined {
    const { judge, plan } = this;
    judge?.endText();
    this.hasAnswer ||= judge?.hasText === true;
    if (reason === 'overflow' && !this.hasAnswer) return OVERFLOW;
    if (reason !== 'stop' && reason !== 'tool_calls') {
      // The reason itself tells the caller that the answer was cut short.
      this.hasOutput ||= !this.emptyReason();
      if (judge && isLoop) return LOOPED;
      return reason === 'length' || reason === 'overflow' ? judge?.loopAtLimit() : undefined;
    }
    if (this.hasToolCall) return this.badCall ?? this.flawInArguments();
    const leak = judge?.leak();
    if (leak) {
      const canBeLifted = plan.judgesToolCalls && (leak.name === undefined || judge?.isOffered(leak.name));
      if (!canBeLifted) return LEAKED;
      this.hasAnswer = true;
    }
    const isExcused = this.hasOther || (plan.judgesToolCalls && this.hasAnswer);
    return reason === 'tool_calls' && !isExcused ? NO_CALL : undefined;
  }
}
