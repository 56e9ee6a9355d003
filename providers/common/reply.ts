import {
  type ChatChunk,
  type ChatCompletion,
  type ChatDelta,
  type ChatToolCall,
  type ChatUsage,
  digest,
  type ErrorReply,
} from '../../src/core/index.js';

export type Finish = 'stop' | 'length' | 'tool_calls' | 'content_filter';

/** The provider answered 200, yet gave no usable answer. Another try may. */
export const failed = (message: string): ErrorReply => ({ error: { type: 'server_error', message } });

export const count = (tokens: unknown): number => (typeof tokens === 'number' && tokens > 0 ? tokens : 0);

export function usageOf(tokens: {
  prompt: number;
  cached: number;
  cacheWrite?: number;
  completion: number;
  reasoning: number;
}): ChatUsage {
  return {
    prompt_tokens: tokens.prompt,
    completion_tokens: tokens.completion,
    total_tokens: tokens.prompt + tokens.completion,
    prompt_tokens_details: { cached_tokens: tokens.cached, cache_write_tokens: tokens.cacheWrite },
    completion_tokens_details: { reasoning_tokens: tokens.reasoning },
  };
}

/** Writes one reply in OpenAI's shapes, whole or in chunks. */
export class ReplyWriter {
  private id: string | undefined;
  private begun = false;
  private readonly created: number;
  private readonly seed: string;

  constructor(
    private model: string,
    now: number,
    request: Buffer,
  ) {
    this.created = Math.floor(now / 1000);
    this.seed = digest(String(now), request);
  }

  /** Takes the vendor's names for the reply and the model, unless a chunk has gone out under others. */
  identify(id: unknown, model: unknown): void {
    if (this.begun) return;
    if (typeof id === 'string' && id) this.id = id;
    if (typeof model === 'string' && model) this.model = model;
  }

  /** For a call that came with no id. */
  callId(index: number, ...traits: string[]): string {
    return `call_${digest(this.seed, this.id ?? '', String(index), ...traits).slice(0, 24)}`;
  }

  chunk(delta: ChatDelta, finish: Finish | null = null): ChatChunk {
    const choice = {
      index: 0,
      delta: this.begun ? delta : { role: 'assistant', ...delta },
      finish_reason: finish,
    };
    this.begun = true;
    return { ...this.head('chat.completion.chunk'), choices: [choice] };
  }

  usageChunk(usage: ChatUsage): ChatChunk {
    return { ...this.head('chat.completion.chunk'), choices: [], usage };
  }

  completion(
    said: { text: string; thoughts: string; calls: ChatToolCall[]; extra?: object },
    finish: Finish,
    usage: ChatUsage | undefined,
  ): ChatCompletion {
    const hasCalls = said.calls.length > 0;
    const message = {
      role: 'assistant',
      content: said.text || (hasCalls ? null : ''),
      refusal: null,
      ...(said.thoughts && { reasoning_content: said.thoughts }),
      ...(hasCalls && { tool_calls: said.calls }),
      ...said.extra,
    };
    const choice = { index: 0, message, logprobs: null, finish_reason: finish };
    return { ...this.head('chat.completion'), choices: [choice], usage };
  }

  private head<Kind>(object: Kind) {
    return {
      id: this.id ?? `chatcmpl-${this.seed.slice(0, 24)}`,
      object,
      created: this.created,
      model: this.model,
    };
  }
}
