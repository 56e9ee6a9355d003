import type { Body, ChatTool, Failure } from '../../src/core/index.js';
import { complaintOf } from '../common/refusals.js';

export function remedy(failure: Failure, body: Body): Body | undefined {
  // The limit that was refused is our own guess, which the caller never asked for.
  if (failure.outputCap && body.maxTokens === undefined) return body.with({ max_tokens: failure.outputCap });
  const complaint = complaintOf(failure);
  if (/thinking|signature/.test(complaint)) return withoutThinking(body);
  if (/strict|grammar|too complex|recursive|^tools\.\d/.test(complaint)) return withoutStrictTools(body);
  return undefined;
}

/** A signature binds the history before it, so any edit there spoils it. An empty list overrules the notes. */
function withoutThinking(body: Body): Body | undefined {
  const messages = body.messages.map((message) =>
    message.role === 'assistant' ? { ...message, thinking_blocks: [] } : message,
  );
  const asksToThink = body.has('thinking') || body.has('reasoning_effort');
  if (!asksToThink && JSON.stringify(messages) === JSON.stringify(body.messages)) return undefined;
  return body.with({ messages, thinking: undefined, reasoning_effort: undefined });
}

/** Claude enforces fewer schemas than OpenAI does. It still reads the others. */
function withoutStrictTools(body: Body): Body | undefined {
  const tools = (body.hasItems('tools') ? body.get('tools') : []) as (ChatTool | null)[];
  if (!tools.some((tool) => tool?.function?.strict)) return undefined;
  return body.with({
    tools: tools.map((tool) => ({ ...tool, function: { ...tool?.function, strict: undefined } })),
  });
}
