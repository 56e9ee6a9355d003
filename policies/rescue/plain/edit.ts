// What the simplifications share. Each gives the very same prompt back if it has nothing to change.
import { isSame, type Part, type Prompt, type Tool, type Turn, textTurn } from '../../../src/core/index.js';

export type Simplify = (prompt: Prompt) => Prompt;

export function mapTurns(prompt: Prompt, change: (turn: Turn, index: number) => Turn | Turn[]): Prompt {
  const turns = prompt.turns.flatMap(change);
  return isSame(turns, prompt.turns) ? prompt : { ...prompt, turns };
}

/** Changes every part, those inside tool results included. */
export function mapParts(prompt: Prompt, change: (part: Part) => Part | Part[]): Prompt {
  const within = <Holder extends { parts: readonly Part[] }>(holder: Holder): Holder => {
    const parts = holder.parts.flatMap((part) => change(part.kind === 'tool-result' ? within(part) : part));
    return isSame(parts, holder.parts) ? holder : { ...holder, parts };
  };
  return mapTurns(prompt, within);
}

export function mapTools(prompt: Prompt, change: (tool: Tool) => Tool): Prompt {
  const tools = prompt.tools.map(change);
  return isSame(tools, prompt.tools) ? prompt : { ...prompt, tools };
}

export const withOptions = (prompt: Prompt, options: Partial<Prompt['options']>): Prompt => ({
  ...prompt,
  options: { ...prompt.options, ...options },
});

/** How many system turns a prompt opens with. */
export function openingLength({ turns }: Prompt): number {
  const first = turns.findIndex(({ role }) => role !== 'system');
  return first < 0 ? turns.length : first;
}

/** Adds our words after the caller's opening instructions. */
export function instruct(prompt: Prompt, words: string): Prompt {
  return { ...prompt, turns: prompt.turns.toSpliced(openingLength(prompt), 0, textTurn('system', words)) };
}
