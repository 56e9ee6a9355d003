import {
  type AnswerSoFar,
  type Body,
  editPrompt,
  type Part,
  type PolicyContext,
  type ToolCall,
  type ToolResult,
  textPart,
} from '../../../src/core/index.js';
import { newId, type Reviewed } from './review.js';

const NOT_RUN = 'Not run, because another call in the same message was wrong. Make this call again with it.';

/** The request again, with the model's calls and a result for each that says what was wrong. */
export function sendBack(
  context: PolicyContext,
  answer: AnswerSoFar,
  text: string,
  reviewed: readonly Reviewed[],
): Body {
  const ids = new Set<string>();
  const calls = reviewed.map(({ call }, place) => {
    const id = call.id !== '' && !ids.has(call.id) ? call.id : newId(context, place);
    ids.add(id);
    return replayable(call, id);
  });
  const results = calls.map(({ id }, place): ToolResult => {
    const problem = reviewed[place]?.problem;
    const said = problem ? `Error: ${problem}\nNothing was run. Make the call again, corrected.` : NOT_RUN;
    return { kind: 'tool-result', id, parts: [textPart(said)], isError: true };
  });
  return editPrompt(context.call.endpoint, context.body, (prompt) => ({
    ...prompt,
    turns: [
      ...prompt.turns,
      { role: 'assistant', parts: replaced(answer, text, calls) },
      { role: 'tool', parts: results },
    ],
  }));
}

/** The answer with this text and these calls. Its reasoning stays in place: thinking models want it back, signed. */
function replaced({ parts }: AnswerSoFar, text: string, calls: readonly ToolCall[]): Part[] {
  const waiting = { text: text.trim() === '' ? [] : [textPart(text)], 'tool-call': [...calls] };
  const inPlace = parts.flatMap((part): Part | Part[] =>
    part.kind === 'text' || part.kind === 'tool-call' ? (waiting[part.kind].shift() ?? []) : part,
  );
  return [...inPlace, ...waiting['tool-call']];
}

/** Providers check the calls in a history more strictly than those that their models write. */
function replayable(call: ToolCall, id: string): ToolCall {
  const name = (call.name || 'unnamed').slice(0, 64).replace(/[^\w.-]/g, '_');
  return { ...call, id, name, native: id === call.id && name === call.name ? call.native : undefined };
}
