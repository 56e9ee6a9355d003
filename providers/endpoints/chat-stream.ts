import {
  dataOf,
  detected,
  type EventVerdict,
  isErrorEvent,
  isObject,
  type JsonObject,
  MALFORMED_EVENT,
  parseJson,
  type RawError,
  reasoningOf,
  type StreamJudge,
  textOf,
  type Usage,
  usageOf,
} from '../../src/core/index.js';
import { failingFinish } from './chat-finish.js';
import { plainTextLength } from './plain-delta.js';
import { explainsItself, reportsError } from './reported-error.js';

const EMPTY = detected('empty_reply', 'The stream ended before any content.');
const UNFINISHED = detected(
  'connection',
  'The stream ended with no finish reason. If this server never sends one, set requires_finish_reason: false on its provider.',
);

export class ChatStreamJudge implements StreamJudge {
  usage: Usage | undefined;
  outputTokens = 0;
  // One bit for each choice. Past 31 they share bits, and the count of finishes decides.
  private announced = 0;
  private begun = 0;
  private finished = 0;
  private finishes = 0;
  /** Output came after a finish reason, which therefore did not mark the end. */
  private ranOn = false;

  constructor(
    private readonly choices: number,
    private readonly requiresFinishReason: boolean,
  ) {}

  read(event: string): EventVerdict {
    return this.skim(event) ? 'progress' : this.parse(event);
  }

  skim(bytes: string): boolean {
    const isMidway = this.choices === 1 && this.begun !== this.finished;
    const length = isMidway ? plainTextLength(bytes) : 0;
    if (length > 0) this.count(length);
    return length > 0;
  }

  shortfall(clean: boolean): RawError | undefined {
    if (this.begun === 0) return EMPTY;
    // A server that ignores `n` shows it only by ending cleanly with fewer choices.
    const isOver = clean || (this.finishes >= this.choices && !this.ranOn);
    const allFinished = this.finished === this.announced && isOver;
    return allFinished || (clean && !this.requiresFinishReason) ? undefined : UNFINISHED;
  }

  private parse(event: string): EventVerdict {
    const data = dataOf(event);
    if (isErrorEvent(event)) return 'error';
    if (!data) return 'quiet';
    if (data.startsWith('[DONE]')) return 'done';
    const chunk = parseJson(data);
    if (!isObject(chunk)) return explainsItself(chunk) ? 'error' : MALFORMED_EVENT;
    const usage = usageOf(chunk.usage ?? (isObject(chunk.x_groq) ? chunk.x_groq.usage : undefined));
    this.usage = usage ?? this.usage;
    if (reportsError(chunk) || isFlatError(chunk)) return 'error';
    const choices = Array.isArray(chunk.choices) ? chunk.choices.filter(isObject) : [];
    if (choices.length === 0) return isObject(chunk.usage) ? 'usage' : 'quiet';

    let verdict: EventVerdict = 'quiet';
    for (const choice of choices) {
      const fault = choice.error ? 'error' : failingFinish(choice.finish_reason);
      if (fault) return fault;
      if (this.advance(choice)) verdict = 'progress';
    }
    // Gateways give the usage chunk an empty choice.
    return verdict === 'quiet' && usage && this.finished !== 0 ? 'usage' : verdict;
  }

  private advance({ index, delta, finish_reason: finish }: JsonObject): boolean {
    const length = isObject(delta) ? outputLength(delta) : 0;
    const bit = this.choices > 1 && typeof index === 'number' ? 1 << (index % 31) : 1;
    this.announced |= bit;
    if (length === 0 && !finish) return false;
    this.begun |= bit;
    this.ranOn = !finish && (this.finished & bit) !== 0;
    if (length > 0) this.count(length);
    if (finish) {
      if (this.choices > 31 || (this.finished & bit) === 0) this.finishes++;
      this.finished |= bit;
    }
    return true;
  }

  /** Most providers send a token an event; the others send several. */
  private count(bytes: number): void {
    this.outputTokens += bytes < 8 ? 1 : bytes / 4;
  }
}

/** A message alone could be a ping's. */
function isFlatError(chunk: JsonObject): boolean {
  return !chunk.choices && Boolean(chunk.code || chunk.detail) && explainsItself(chunk);
}

function outputLength(delta: JsonObject): number {
  const { content, refusal, tool_calls: calls, function_call: call, audio, images } = delta;
  const text = textOf(content).length + textOf(refusal).length + reasoningOf(delta).length;
  if (Array.isArray(calls) && calls.length > 0) {
    return calls.reduce((sum, call) => sum + (textOf(call?.function?.arguments).length || 1), text);
  }
  return text || (call || audio || (Array.isArray(images) && images.length > 0) ? 1 : 0);
}
