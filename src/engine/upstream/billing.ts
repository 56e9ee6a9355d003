// What a provider is thought to have billed for an attempt whose reply did not say.
import { type Attempt, type Call, estimatedUsage, type RawError, type Usage } from '../../core/index.js';
import type { ReplyCheck } from './reply-check.js';

const BYTES_PER_TOKEN = 4;
/** For a request with no limit of its own, to a model whose limit is not known. */
const ASSUMED_OUTPUT_LIMIT = 32_000;

/**
 * Whether a provider that had the request probably did the work. It did unless it said otherwise, with an error or an
 * empty reply. `error` is undefined for an attempt that the proxy called off.
 */
export function didTheWork(error: RawError | undefined): boolean {
  return error?.kind !== 'reply' && !(error?.kind === 'detected' && error.reason === 'empty_reply');
}

/** The tokens of an answer that was never read, judged by its size. Log probabilities or audio would inflate that. */
export function unreadTokens({ endpoint, stream }: Call, { body, target }: Attempt, bytes: number): number {
  if (stream || bytes === 0) return 0;
  const { maxTokens, choices } = endpoint.summary(body);
  const most = choices * (maxTokens ?? target.profile.outputLimit ?? ASSUMED_OUTPUT_LIMIT);
  return Math.max(0, Math.min(bytes / BYTES_PER_TOKEN, most));
}

/** The usage that a reply reported, or else an estimate. */
export function usageOf({ usage, finish, outputTokens }: ReplyCheck, prompt: number, unread: number): Usage {
  if (!usage) return estimatedUsage(prompt, outputTokens || unread);
  // A stream that was cut has only the count that it opened with.
  if (finish || usage.completion >= outputTokens) return usage;
  return { ...usage, completion: Math.ceil(outputTokens), estimated: true };
}
