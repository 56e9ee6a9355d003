import {
  type Answer,
  type AnswerEvent,
  type AnswerPart,
  type AnswerWriter,
  type Call,
  type ErrorResponse,
  type EventOf,
  eventsOf,
  type Finish,
  type Frame,
  headerOf,
  isObject,
  type JsonObject,
  objectOr,
  objectsIn,
  parseJson,
  type Reasoning,
  stringify,
  type ToolCall,
  type Usage,
} from '../../../../src/core/index.js';
import { portableId } from '../../common/names.js';
import { ownValue, thinkingIn } from '../fields.js';
import { signatureFor } from '../thoughts.js';
import { errorReply } from './errors.js';
import { callPart } from './write-prompt.js';

const FINISH_REASONS: Record<Finish, string> = {
  stop: 'STOP',
  tool_calls: 'STOP',
  length: 'MAX_TOKENS',
  overflow: 'MAX_TOKENS',
  paused: 'MAX_TOKENS',
  content_filter: 'SAFETY',
};

/** Version 1 of Google's JavaScript SDK, which Gemini CLI has, takes an error in an event for an empty chunk. */
const READS_ONLY_BARE_ERRORS = /^google-genai-sdk\/[01]\.\S* gl-(?:node|web)/;

const sse = (data: object) => `data: ${stringify(data)}\n\n`;

/** Writes an answer as Gemini's chunks, each a partial reply. A call cannot come in pieces, so it waits to be whole. */
export class GeminiWriter implements AnswerWriter {
  private readonly showsThoughts: boolean;
  private start: EventOf<'start'> | undefined;
  private open: AnswerPart['kind'] | undefined;
  /** The reasoning since the last call, which the next call's signature carries. */
  private readonly reasoning: Reasoning[] = [];
  /** The latest call. It waits for what follows it, since only that shows whether its arguments were all there. */
  private waiting: ToolCall | undefined;
  private calls = 0;
  private hasMalformedCall = false;

  constructor(private readonly call: Call) {
    this.showsThoughts = thinkingIn(call.body).includeThoughts === true;
  }

  relay({ raw = '', events }: Frame): string {
    for (const event of events) {
      if (event.kind === 'start') this.start ??= event;
      else if (event.kind === 'open') this.open = event.part.kind;
    }
    return raw;
  }

  write(event: AnswerEvent): string {
    const others = event.kind === 'extra' && ownValue(event.native);
    if (others) return sse({ ...others, ...this.envelope });
    const parts = this.partsFor(event);
    return parts.length > 0 ? sse({ candidates: [candidateOf(parts)], ...this.envelope }) : '';
  }

  end(finish: EventOf<'finish'>, usage: Usage): string {
    return sse(this.lastChunk([], finish, usage));
  }

  /** Gemini CLI's parser stops for good at an SSE comment, and skips white space. */
  heartbeat(): string {
    return '\n\n';
  }

  /** Google ends a broken stream with bare JSON, and its SDKs throw if any is left over. Other clients need an event. */
  fail(error: ErrorResponse): string {
    const { body } = errorReply(error);
    const client = headerOf(this.call.headers, 'x-goog-api-client') ?? '';
    return READS_ONLY_BARE_ERRORS.test(client) ? body : `data: ${body}\n\n${body}`;
  }

  whole({ start, parts, extras, finish, usage }: Answer): string {
    this.start = start;
    const written = parts.flatMap(eventsOf).flatMap((event) => this.partsFor(event));
    const reply = this.lastChunk(written, finish as EventOf<'finish'>, usage);
    const others = extras.flatMap(({ native }) => objectsIn(ownValue(native)?.candidates));
    return stringify({ ...reply, candidates: reply.candidates && [...reply.candidates, ...others] });
  }

  private partsFor(event: AnswerEvent): JsonObject[] {
    switch (event.kind) {
      case 'start':
        this.start ??= event;
        return [];
      case 'open':
        return this.begin(event.part);
      case 'delta':
        return this.extend(event.text);
      case 'close': {
        const thought = this.open === 'reasoning' && this.reasoning.at(-1);
        if (thought && event.signature) Object.assign(thought, { signature: event.signature });
        return [];
      }
      default:
        return [];
    }
  }

  private begin(part: AnswerPart): JsonObject[] {
    const before = this.releaseCall(false);
    this.open = part.kind;
    if (part.kind === 'reasoning') this.reasoning.push({ ...part });
    if (part.kind === 'tool-call') this.waiting = { ...part };
    const own = part.kind === 'opaque' && ownValue(part.native);
    return own ? [...before, own] : before;
  }

  private extend(text: string): JsonObject[] {
    if (this.open === 'text') return [{ text }];
    const kept = this.open === 'tool-call' ? this.waiting : this.reasoning.at(-1);
    if (kept) Object.assign(kept, { text: kept.text + text });
    return this.open === 'reasoning' && this.showsThoughts ? [{ text, thought: true }] : [];
  }

  /** Gemini's `args` can only be a whole object, so a call that has none is left out, and the finish reason says so. */
  private releaseCall(wasCut: boolean): JsonObject[] {
    const { waiting } = this;
    this.waiting = undefined;
    if (!waiting) return [];
    if (!isObject(parseJson(waiting.text.trim() || (wasCut ? '' : '{}')))) {
      this.hasMalformedCall = true;
      return [];
    }
    const id = waiting.id || `call_${portableId(this.call.id, String(this.calls))}`;
    return [callPart({ ...waiting, id }, signatureFor(this.reasoning.splice(0), this.calls++ === 0))];
  }

  private lastChunk(before: JsonObject[], finish: EventOf<'finish'>, usage: Usage | undefined) {
    const reason = FINISH_REASONS[finish.reason];
    const parts = [...before, ...this.releaseCall(reason !== 'STOP')];
    const { promptFeedback, candidate: own } = ownValue(finish.native) ?? {};
    const candidate = {
      ...candidateOf(parts.length > 0 ? parts : [{ text: '' }]),
      finishReason: this.hasMalformedCall && reason === 'STOP' ? 'MALFORMED_FUNCTION_CALL' : reason,
      finishMessage: finish.explanation,
      ...objectOr(own),
    };
    return {
      // A prompt that Gemini blocked has no candidate.
      candidates: objectOr(promptFeedback).blockReason ? undefined : [candidate],
      promptFeedback,
      usageMetadata: usage && usageOf(usage),
      ...this.envelope,
    };
  }

  private get envelope(): JsonObject {
    const { start, call } = this;
    return { modelVersion: start?.model ?? call.model, responseId: start?.id ?? call.id };
  }
}

const candidateOf = (parts: JsonObject[]) => ({ content: { role: 'model', parts }, index: 0 });

function usageOf({ prompt, completion, cached, reasoning }: Usage): JsonObject {
  return {
    promptTokenCount: prompt,
    cachedContentTokenCount: cached || undefined,
    candidatesTokenCount: Math.max(0, completion - reasoning),
    thoughtsTokenCount: reasoning || undefined,
    totalTokenCount: prompt + completion,
  };
}
