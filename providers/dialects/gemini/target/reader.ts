import type { Candidate, FinishReason, GenerateContentResponse, Part } from '@google/genai';
import {
  type AnswerEvent,
  digest,
  eventsOf,
  type Finish,
  isObject,
  type JsonObject,
  type Prompt,
  type ReplyReader,
  type Usage,
} from '../../../../src/core/index.js';
import { ALIVE, failed, PartEvents, REPORTED } from '../../common/part-events.js';
import { count, tierOf } from '../../common/usage.js';
import { native } from '../fields.js';
import { signatureName } from './signatures.js';

type Reply = Partial<GenerateContentResponse>;

/** Known only to releases of the SDK that need Node 22. */
type NewerFinishReason = 'ESCALATION' | 'MODEL_ARMOR';

/** Any other reason is a failure. */
const FINISHES = new Map<`${FinishReason}` | NewerFinishReason, Finish>([
  ['STOP', 'stop'],
  ['MAX_TOKENS', 'length'],
  ['CONTINUATION', 'length'],
  ['SAFETY', 'content_filter'],
  ['RECITATION', 'content_filter'],
  ['LANGUAGE', 'content_filter'],
  ['BLOCKLIST', 'content_filter'],
  ['PROHIBITED_CONTENT', 'content_filter'],
  ['SPII', 'content_filter'],
  ['IMAGE_SAFETY', 'content_filter'],
  ['IMAGE_PROHIBITED_CONTENT', 'content_filter'],
  ['IMAGE_RECITATION', 'content_filter'],
  ['ESCALATION', 'content_filter'],
  ['MODEL_ARMOR', 'content_filter'],
]);

/** These failures are the model's doing, so they do not count against the server. */
const MODELS_OWN = /^MALFORMED_|TOOL_CALL|^MISSING_THOUGHT_SIGNATURE$/;

/** The members of a part that only a Gemini caller can be given: media, and a hosted tool's work. */
const OWN_CONTENT = [
  'inlineData',
  'fileData',
  'executableCode',
  'codeExecutionResult',
  'toolCall',
  'toolResponse',
];

/** Each event of a stream is a partial reply, in which a call comes whole. */
export class GeminiReader implements ReplyReader {
  private readonly events = new PartEvents();
  private calls = 0;
  private searches = 0;
  private hasStarted = false;
  private hasFinished = false;
  /** The first candidate's ending, which waits while any other candidate is unfinished. */
  private ending: AnswerEvent | undefined;
  private unfinished: Set<unknown> | undefined;

  constructor(
    private readonly attemptId: string,
    /** Undefined where the caller speaks Gemini, and gets the reply's own bytes. */
    private readonly prompt: Prompt | undefined,
  ) {}

  event(json: unknown): AnswerEvent[] {
    // Errors sometimes come in a list of one.
    if (Array.isArray(json) ? json[0]?.error : isObject(json) && json.error) return [REPORTED];
    if (!isObject(json)) return [failed('The reply is not a JSON object.')];
    const reply: Reply = json;
    const { events } = this;
    if (!this.hasStarted)
      events.push({ kind: 'start', id: nonEmpty(reply.responseId), model: nonEmpty(reply.modelVersion) });
    this.hasStarted = true;
    const candidates = reply.candidates ?? [];
    const first = candidates.find(({ index }) => !index);
    this.searches = first?.groundingMetadata?.webSearchQueries?.length ?? this.searches;
    const usage = usageOf(reply, count(this.searches));
    if (usage) events.push({ kind: 'usage', usage });

    const parts = first?.content?.parts ?? [];
    if (this.prompt && parts.some((part) => part.inlineData && !part.thought))
      return [...events.take(), failed('The model answered with media, which this reply cannot carry.')];
    for (const part of parts) this.read(part);
    if (!this.prompt && candidates.length > (first ? 1 : 0))
      this.readOthers(candidates.filter((candidate) => candidate !== first));
    // Some gateways put `STOP` on every chunk. One that adds nothing must not hide an earlier `MAX_TOKENS`.
    const addsNothing = this.hasFinished && !events.hasOpenPart && !parts.some((part) => part.functionCall);
    if (addsNothing && first?.finishReason === 'STOP') return events.take();
    this.ending = this.endingOf(reply, first) ?? this.ending;
    if (this.ending && !this.unfinished?.size) this.finish(this.ending);
    return events.take();
  }

  /** A stream that was asked for with no `alt=sse` in effect comes as one list. */
  whole(json: unknown): AnswerEvent[] {
    return Array.isArray(json) && json.length > 0
      ? json.flatMap((item) => this.event(item))
      : this.event(json);
  }

  private read(part: Part): void {
    const { events, prompt } = this;
    const { text, thought, functionCall } = part;
    if (typeof text === 'string' && thought) events.say('reasoning', text, { kind: 'reasoning', text: '' });
    else if (typeof text === 'string') events.say('text', text);
    if (functionCall) {
      // Gemini cannot be told to make one call at a time, so only the first is passed on, and it makes the others later.
      if (prompt?.options.parallelTools === false && this.calls > 0) events.push(ALIVE);
      else this.call(part);
    } else if (!prompt && OWN_CONTENT.some((name) => name in part)) {
      events.closeAll();
      for (const event of eventsOf({ kind: 'opaque', native: native(part as JsonObject) }))
        events.push(event);
    }
  }

  private readOthers(candidates: Candidate[]): void {
    this.unfinished ??= new Set();
    for (const { index, finishReason } of candidates) {
      if (finishReason) this.unfinished.delete(index);
      else this.unfinished.add(index);
    }
    this.events.push({ kind: 'extra', native: native({ candidates }), isOutput: true });
  }

  private finish(ending: AnswerEvent): void {
    this.ending = undefined;
    this.hasFinished = true;
    if (ending.kind === 'finish') this.events.closeAll();
    this.events.push(ending);
  }

  private call({ functionCall, thoughtSignature }: Part): void {
    const { events } = this;
    const id =
      nonEmpty(functionCall?.id) ?? `call_${digest(this.attemptId, String(this.calls)).slice(0, 24)}`;
    const value = nonEmpty(thoughtSignature);
    this.calls++;
    events.closeAll();
    if (value) {
      // A Gemini caller keeps the signature itself.
      if (this.prompt) events.push({ kind: 'session-data', name: signatureName(id), text: value });
      const signature = { dialect: 'gemini', value } as const;
      for (const event of eventsOf({ kind: 'reasoning', text: '', signature })) events.push(event);
    }
    events.open(id, { kind: 'tool-call', id, name: nonEmpty(functionCall?.name) ?? '', text: '' });
    events.delta(id, JSON.stringify(functionCall?.args ?? {}));
    events.close(id);
  }

  /** A Gemini caller's ending keeps Gemini's own account of it, such as its citations, even if a rescue writes it anew. */
  private endingOf({ promptFeedback }: Reply, candidate: Candidate | undefined): AnswerEvent | undefined {
    const ending = this.reasonOf(promptFeedback, candidate);
    if (this.prompt || ending?.kind !== 'finish') return ending;
    const { content, ...account } = candidate ?? {};
    return { ...ending, native: native({ promptFeedback, candidate: account }) };
  }

  private reasonOf(
    promptFeedback: Reply['promptFeedback'],
    candidate: Candidate | undefined,
  ): AnswerEvent | undefined {
    if (promptFeedback?.blockReason) {
      const { blockReason, blockReasonMessage } = promptFeedback;
      const explanation = nonEmpty(blockReasonMessage) ?? `The prompt was blocked: ${blockReason}.`;
      return { kind: 'finish', reason: 'content_filter', explanation };
    }
    const { finishReason, finishMessage } = candidate ?? {};
    if (!finishReason || finishReason === 'FINISH_REASON_UNSPECIFIED') return undefined;
    const reason = FINISHES.get(finishReason);
    if (reason === 'content_filter')
      return {
        kind: 'finish',
        reason,
        explanation: nonEmpty(finishMessage) ?? `The answer was blocked: ${finishReason}.`,
      };
    if (reason)
      return { kind: 'finish', reason: reason === 'stop' && this.calls > 0 ? 'tool_calls' : reason };
    const message = `The model stopped without finishing: ${finishReason}.`;
    return {
      kind: 'error',
      error: {
        kind: 'detected',
        reason: 'server_error',
        message,
        isModelsOwn: MODELS_OWN.test(finishReason),
      },
    };
  }
}

const nonEmpty = (value: unknown) => (typeof value === 'string' && value ? value : undefined);

function usageOf({ usageMetadata: tokens }: Reply, searches: number): Usage | undefined {
  if (tokens?.promptTokenCount === undefined) return undefined;
  const reasoning = count(tokens.thoughtsTokenCount);
  const {
    promptTokensDetails: kinds,
    trafficType,
    serviceTier,
  } = tokens as typeof tokens & { serviceTier?: string };
  const audio = Array.isArray(kinds)
    ? count(kinds.find((kind) => kind?.modality === 'AUDIO')?.tokenCount)
    : 0;
  return {
    prompt: count(tokens.promptTokenCount) + count(tokens.toolUsePromptTokenCount),
    completion: count(tokens.candidatesTokenCount) + reasoning,
    cached: count(tokens.cachedContentTokenCount),
    cacheWrite: 0,
    reasoning,
    // Vertex names the tier in one field, and the Gemini API in another.
    tier: tierOf(trafficType ?? serviceTier),
    audio: audio > 0 ? { prompt: audio, completion: 0 } : undefined,
    tools: searches > 0 ? [['web_search', searches]] : undefined,
    estimated: false,
  };
}
