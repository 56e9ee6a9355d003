import type { Body } from './json/body.js';
import type { PolicyContext } from './policy.js';

// Many models refuse a prefill, and a bare "continue" makes them start over.
const GO_ON =
  'Your reply above was cut off. Continue exactly where it stopped, from the very next character. ' +
  'Do not restart, repeat or summarise it, and add no preamble.';

const MIN_TOKENS = 16;

/** The tokens of the answer so far. */
export function tokensSaid({ attempts }: PolicyContext): number {
  const spoken = attempts.filter(({ committedAt, result }) => committedAt && result !== 'thinking_exhausted');
  return spoken.reduce((sum, { usage }) => sum + (usage?.completion ?? 0), 0);
}

/** The request that asks a model for the rest of `said`. */
export function bodyToGoOn(context: PolicyContext, said: string): Body {
  const { body } = context.call;
  if (said.trim() === '') return body;
  const messages = [...body.messages, { role: 'assistant', content: said }, { role: 'user', content: GO_ON }];
  const limit = body.maxTokens;
  const limitName = body.get('max_completion_tokens') ? 'max_completion_tokens' : 'max_tokens';
  const isEstimate = context.attempts.some(({ usage }) => usage?.estimated);
  const fewest = isEstimate ? Math.min(MIN_TOKENS, limit ?? 1) : 1;
  return body.with({
    messages,
    // A format would force a new document, where the rest of the old one is wanted.
    response_format: undefined,
    ...(limit !== undefined && { [limitName]: Math.max(fewest, limit - tokensSaid(context)) }),
  });
}
