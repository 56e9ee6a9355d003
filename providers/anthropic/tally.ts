import type { MessageDeltaUsage } from '@anthropic-ai/sdk/resources/messages';
import type { ChatUsage } from '../../src/core/index.js';
import { count, usageOf } from '../common/reply.js';

/** A reply's tokens. Counts are cumulative, and a later event may leave out what an earlier one gave. */
export class Tally {
  private tokens: Partial<MessageDeltaUsage> = {};

  add(later: Partial<MessageDeltaUsage> | undefined): void {
    const { tokens } = this;
    this.tokens = {
      input_tokens: later?.input_tokens || tokens.input_tokens,
      cache_read_input_tokens: later?.cache_read_input_tokens || tokens.cache_read_input_tokens,
      cache_creation_input_tokens: later?.cache_creation_input_tokens || tokens.cache_creation_input_tokens,
      output_tokens: later?.output_tokens ?? tokens.output_tokens,
      output_tokens_details: later?.output_tokens_details ?? tokens.output_tokens_details,
    };
  }

  get usage(): ChatUsage | undefined {
    const { tokens } = this;
    if (tokens.output_tokens === undefined) return undefined;
    const cached = count(tokens.cache_read_input_tokens);
    const cacheWrite = count(tokens.cache_creation_input_tokens);
    return usageOf({
      prompt: count(tokens.input_tokens) + cached + cacheWrite,
      cached,
      cacheWrite,
      completion: count(tokens.output_tokens),
      reasoning: count(tokens.output_tokens_details?.thinking_tokens),
    });
  }
}
