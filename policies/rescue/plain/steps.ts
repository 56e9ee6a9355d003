// A history as the steps of a tool loop, however its dialect cuts those into turns.
import {
  isSame,
  type Part,
  type Prompt,
  partsOf,
  type ToolResult,
  type Turn,
  textPart,
} from '../../../src/core/index.js';

export interface Step {
  /** What the assistant said. It is empty in the step that opens a history. */
  readonly said: readonly Part[];
  /** One for each of its calls, in their order. */
  readonly results: readonly ToolResult[];
  /** All else that comes before the assistant speaks again. */
  readonly rest: readonly Turn[];
}

const NO_RESULT = [textPart('(no result was given)')];

const isBlank = (part: Part) => part.kind === 'opaque' || (part.kind === 'text' && part.text.trim() === '');

export const hasText = (parts: readonly Part[]): boolean =>
  parts.some((part) => part.kind === 'text' && !isBlank(part));

export const isUsers = ({ role }: Turn): boolean => role === 'user' || role === 'tool';

/** There is always at least one. Turns that say nothing are left out. */
export function stepsOf({ turns }: Prompt): Step[] {
  let run = { spoken: [] as Turn[], after: [] as Turn[] };
  const runs = [run];
  for (const turn of turns) {
    if (turn.parts.every(isBlank)) continue;
    const isAssistants = turn.role === 'assistant';
    const speaks = isAssistants && turn.parts.some((part) => part.kind !== 'reasoning' && !isBlank(part));
    if (speaks && run.after.length > 0) {
      // Reasoning that stands in turns of its own belongs to what follows it.
      const thoughts = run.after.splice(run.after.findLastIndex(({ role }) => role !== 'assistant') + 1);
      if (run.after.length > 0) {
        run = { spoken: [], after: [] };
        runs.push(run);
      }
      for (const thought of thoughts) run.spoken.push(thought);
    }
    (speaks ? run.spoken : run.after).push(turn);
  }
  return runs.map(({ spoken, after }) =>
    paired(
      spoken.flatMap(({ parts }) => parts),
      after,
    ),
  );
}

function paired(said: readonly Part[], after: readonly Turn[]): Step {
  const calls = partsOf(said, 'tool-call');
  const results = calls.map(({ id }): ToolResult => ({ kind: 'tool-result', id, parts: NO_RESULT }));
  // Some servers give several calls one id. Each list holds their places, the first last.
  const places = new Map<string, number[]>(calls.map(({ id }) => [id, []]));
  for (const [place, { id }] of [...calls.entries()].reverse()) places.get(id)?.push(place);
  const rest = after.flatMap((turn) => {
    const parts = turn.parts.filter((part) => {
      const place = part.kind === 'tool-result' ? places.get(part.id)?.pop() : undefined;
      if (place !== undefined) results[place] = part as ToolResult;
      return place === undefined;
    });
    return parts.every(isBlank) ? [] : { ...turn, parts };
  });
  return { said, results, rest };
}

export function mapSteps(prompt: Prompt, change: (step: Step) => Step | Step[]): Prompt {
  const given = stepsOf(prompt);
  const steps = given.flatMap(change);
  if (isSame(steps, given)) return prompt;
  const turns = steps.flatMap(({ said, results, rest }): Turn[] => [
    { role: 'assistant', parts: said },
    { role: 'tool', parts: results },
    ...rest,
  ]);
  return { ...prompt, turns: turns.filter(({ parts }) => parts.length > 0) };
}
