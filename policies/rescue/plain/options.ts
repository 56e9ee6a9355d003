// Simplifications of a request's settings. `reply.ts` does for the caller what the target is no longer asked to do.
import { type Options, partsOf } from '../../../src/core/index.js';
import { instruct, mapParts, mapTools, type Simplify, withOptions } from './edit.js';

const JSON_ONLY =
  'Give your answer as one valid JSON value, with no code fence and no text before or after it.';

export const without =
  (...names: (keyof Options)[]): Simplify =>
  (prompt) =>
    names.some((name) => prompt.options[name] !== undefined)
      ? withOptions(prompt, Object.fromEntries(names.map((name) => [name, undefined])))
      : prompt;

export const limitedTo =
  (maxTokens: number): Simplify =>
  (prompt) =>
    (prompt.options.maxTokens ?? 0) > maxTokens ? withOptions(prompt, { maxTokens }) : prompt;

export const withoutCacheMarks: Simplify = (prompt) => {
  const unmarked = <Item extends { cache?: unknown }>(item: Item) =>
    item.cache ? { ...item, cache: undefined } : item;
  return mapTools(mapParts(without('cache')(prompt), unmarked), unmarked);
};

export const withoutAddedCaching: Simplify = (prompt) => withOptions(prompt, { caching: false });

export const withoutStop: Simplify = (prompt) =>
  prompt.options.stop.length > 0 ? withOptions(prompt, { stop: [] }) : prompt;

export const formatInWords: Simplify = (prompt) => {
  const { format } = prompt.options;
  if (!format) return prompt;
  const schema = JSON.stringify(format.schema ?? { type: 'object' });
  return instruct(without('format')(prompt), `${JSON_ONLY} It must fit this JSON Schema: ${schema}`);
};

/** To require a call when only one tool is offered is to name that tool. */
export const onlyTheChosenTool: Simplify = (prompt) => {
  const { toolChoice } = prompt.options;
  if (typeof toolChoice !== 'object') return prompt;
  const tools = prompt.tools.filter(({ name }) => name === toolChoice.name);
  return tools.length > 0 ? { ...withOptions(prompt, { toolChoice: 'required' }), tools } : prompt;
};

export const choiceInWords: Simplify = (given) => {
  const prompt = onlyTheChosenTool(given);
  const { toolChoice } = prompt.options;
  if (prompt.tools.length === 0 || (toolChoice !== 'none' && toolChoice !== 'required')) return prompt;
  const free = withOptions(prompt, { toolChoice: 'auto' });
  if (toolChoice === 'required') return instruct(free, 'You must answer with a tool call.');
  // Some servers refuse a history with tool calls unless tools are offered.
  const hasCalls = prompt.turns.some(({ parts }) => partsOf(parts, 'tool-call').length > 0);
  return hasCalls ? instruct(free, 'Answer in text, and call no tool.') : { ...free, tools: [] };
};

export const oneCallInWords: Simplify = (prompt) =>
  prompt.options.parallelTools || prompt.tools.length === 0
    ? prompt
    : instruct(withOptions(prompt, { parallelTools: true }), 'Call at most one tool in each turn.');
