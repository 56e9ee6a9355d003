import {
  type Continue,
  editPrompt,
  type Plan,
  type PolicyContext,
  type Rescue,
  textTurn,
} from '../../src/core/index.js';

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

export function keepIfEditable({ call }: PolicyContext): Plan | undefined {
  return call.endpoint.summary(call.body).isEditable ? { keepsAnswer: true } : undefined;
}

/** Asks a model for the rest of `said`. */
export function askForRest(context: PolicyContext, said: string, rescue: Rescue): Continue {
  const { endpoint, body } = context.call;
  if (said.trim() === '') return { kind: 'continue', mode: 'append', rescue, body };
  const asking = editPrompt(endpoint, body, (prompt) => ({
    ...prompt,
    turns: [...prompt.turns, textTurn('assistant', said), textTurn('user', GO_ON)],
    // A format would force a new document, where the rest of the old one is wanted.
    options: {
      ...prompt.options,
      format: undefined,
      maxTokens: tokensLeft(context, prompt.options.maxTokens),
    },
  }));
  return { kind: 'continue', mode: 'append', rescue, body: asking };
}

function tokensLeft(context: PolicyContext, limit: number | undefined): number | undefined {
  if (limit === undefined) return undefined;
  const isEstimate = context.attempts.some(({ usage }) => usage?.estimated);
  return Math.max(isEstimate ? Math.min(MIN_TOKENS, limit) : 1, limit - tokensSaid(context));
}
