import type { Body, ChatMessage, ChatToolCall, PolicyContext } from '../../../src/core/index.js';
import { newId, type Reviewed } from './review.js';

const NOT_RUN = 'Not run, because another call in the same message was wrong. Make this call again with it.';

/** The request again, with the model's calls and a result for each that says what was wrong. */
export function sendBack(
  context: PolicyContext,
  text: string,
  reasoning: string,
  reviewed: readonly Reviewed[],
): Body {
  const ids = new Set<string>();
  const calls = reviewed.map(({ call }, place) => {
    const id =
      typeof call.id === 'string' && call.id !== '' && !ids.has(call.id) ? call.id : newId(context, place);
    ids.add(id);
    return replayable(call, id);
  });
  const said: ChatMessage = {
    role: 'assistant',
    content: text.trim() === '' ? null : text,
    tool_calls: calls,
  };
  // Some thinking models refuse a tool turn that comes back without its thoughts.
  if (reasoning !== '') said.reasoning_content = reasoning;
  const results = reviewed.map(({ problem }, place) => ({
    role: 'tool',
    tool_call_id: calls[place]?.id,
    content: problem ? `Error: ${problem}\nNothing was run. Make the call again, corrected.` : NOT_RUN,
  }));
  return context.body.with({ messages: [...context.body.messages, said, ...results] });
}

/** Providers check the calls in a history more strictly than those that their models write. */
function replayable({ index: _, ...call }: ChatToolCall, id: string): ChatToolCall {
  if (call.type === 'custom' || !call.function) return { ...call, id };
  const name = `${call.function.name || 'unnamed'}`.slice(0, 64).replace(/[^\w.-]/g, '_');
  return { ...call, id, type: 'function', function: { ...call.function, name } };
}
