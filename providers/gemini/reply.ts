import type { FinishReason, GenerateContentResponse, Part } from '@google/genai';
import {
  type ChatChunk,
  type ChatCompletion,
  type ChatToolCall,
  type ChatUsage,
  type ErrorReply,
  isObject,
  type SessionStore,
  type Translator,
} from '../../src/core/index.js';
import { count, type Finish, failed, type ReplyWriter, usageOf } from '../common/reply.js';
import { remember } from './signatures.js';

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

/** What one response holds: all of a whole reply, or one step of a stream. */
interface Piece {
  text: string;
  thoughts: string;
  calls: ChatToolCall[];
  finish: Finish | undefined;
}

export class GeminiReply implements Translator {
  private calls = 0;
  private finished = false;
  private usage: ChatUsage | undefined;
  private usageIsSent = false;

  constructor(
    private readonly writer: ReplyWriter,
    private readonly sessionData: SessionStore,
    /** Gemini cannot be told to make one call at a time, so the others are left for it to make again. */
    private readonly parallel: boolean,
  ) {}

  whole(reply: unknown): ChatCompletion | ErrorReply {
    const piece = this.read(reply);
    if ('error' in piece) return piece;
    if (!piece.finish) return failed('The reply has no finish reason.');
    return this.writer.completion(piece, piece.finish, this.usage);
  }

  event(data: unknown): (ChatChunk | ErrorReply)[] {
    const first = this.calls;
    const piece = this.read(data);
    if ('error' in piece) return [piece];
    const { writer } = this;
    const chunks: ChatChunk[] = [];
    if (piece.thoughts) chunks.push(writer.chunk({ reasoning_content: piece.thoughts }));
    if (piece.text) chunks.push(writer.chunk({ content: piece.text }));
    for (const [index, call] of piece.calls.entries()) {
      chunks.push(writer.chunk({ tool_calls: [{ index: first + index, ...call }] }));
    }
    if (piece.finish && !this.finished) {
      this.finished = true;
      chunks.push(writer.chunk({}, piece.finish));
    }
    if (this.finished && this.usage && !this.usageIsSent) {
      this.usageIsSent = true;
      chunks.push(writer.usageChunk(this.usage));
    }
    return chunks;
  }

  private read(data: unknown): Piece | ErrorReply {
    // Errors sometimes come in a list of one.
    const given = Array.isArray(data) && data[0]?.error ? data[0] : data;
    if (!isObject(given)) return failed('The reply is not a JSON object.');
    if (given.error) return { error: given.error };
    const response = given as Partial<GenerateContentResponse>;
    this.writer.identify(response.responseId, response.modelVersion);
    this.tally(response);

    const { content, finishReason } = response.candidates?.[0] ?? {};
    const piece: Piece = { text: '', thoughts: '', calls: [], finish: undefined };
    for (const part of content?.parts ?? []) {
      if (part.functionCall && (this.parallel || this.calls === 0)) piece.calls.push(this.callOf(part));
      if (part.inlineData && !part.thought)
        return failed('The model answered with media, which a chat reply cannot carry.');
      if (part.text) piece[part.thought ? 'thoughts' : 'text'] += part.text;
    }
    if (response.promptFeedback?.blockReason) return { ...piece, finish: 'content_filter' };
    if (!finishReason || finishReason === 'FINISH_REASON_UNSPECIFIED') return piece;
    const finish = FINISHES.get(finishReason);
    if (!finish) return failed(`The model stopped without finishing: ${finishReason}.`);
    return { ...piece, finish: finish === 'stop' && this.calls > 0 ? 'tool_calls' : finish };
  }

  private callOf({
    functionCall: { id: given, name = '', args } = {},
    thoughtSignature,
  }: Part): ChatToolCall {
    const json = JSON.stringify(args ?? {});
    const id = given || this.writer.callId(this.calls, name, json, thoughtSignature ?? '');
    this.calls++;
    const signed = thoughtSignature && remember(this.sessionData, id, thoughtSignature);
    return { id, type: 'function', function: { name, arguments: json }, ...signed };
  }

  private tally({ usageMetadata: tokens }: Partial<GenerateContentResponse>): void {
    if (tokens?.promptTokenCount === undefined) return;
    const reasoning = count(tokens.thoughtsTokenCount);
    const usage = usageOf({
      prompt: count(tokens.promptTokenCount) + count(tokens.toolUsePromptTokenCount),
      cached: count(tokens.cachedContentTokenCount),
      completion: count(tokens.candidatesTokenCount) + reasoning,
      reasoning,
    });
    if (usage.total_tokens !== this.usage?.total_tokens) this.usageIsSent = false;
    this.usage = usage;
  }
}
