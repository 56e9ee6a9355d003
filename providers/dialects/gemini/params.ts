// A target's `params` in this dialect.
import { type Body, type JsonObject, objectOr } from '../../../src/core/index.js';
import { formatIn, functionOf, type ParamRules, type Spelling } from '../common/params.js';
import { normalised, SETTINGS, withConfig } from './fields.js';

const inConfig = (...members: string[]) => members.map((member) => `generationConfig.${member}`);

const [LEVEL, BUDGET] = ['thinkingConfig.thinkingLevel', 'thinkingConfig.thinkingBudget'];
/** This budget lets the model choose how much to think. */
const DYNAMIC_BUDGET = -1;

function budgetOf(thinking: unknown): unknown {
  const { type, budget_tokens: budget = DYNAMIC_BUDGET } = objectOr(thinking);
  return type === 'disabled' ? 0 : budget;
}

function setFormat(body: Body, given: unknown): Body {
  const format = formatIn(given);
  return withConfig(body, {
    responseMimeType: format && 'application/json',
    responseJsonSchema: format?.schema,
  });
}

function toolsOf(given: unknown): unknown {
  if (!Array.isArray(given)) return given;
  const functionDeclarations = given
    .flatMap<JsonObject>((tool) => functionOf(tool) ?? [])
    .map(({ name, description, parameters }) => ({ name, description, parametersJsonSchema: parameters }));
  const others = given.filter((tool) => !functionOf(tool));
  return functionDeclarations.length > 0 ? [{ functionDeclarations }, ...others] : others;
}

function choiceOf(given: unknown): unknown {
  if (typeof given === 'string') return { mode: given === 'required' ? 'ANY' : given.toUpperCase() };
  const named = functionOf(given);
  return named ? { mode: 'ANY', allowedFunctionNames: [named.name] } : given;
}

const SPELLINGS: Record<string, Spelling> = {
  ...Object.fromEntries(Object.entries(SETTINGS).map(([name, member]) => [name, { at: inConfig(member) }])),
  max_completion_tokens: { at: inConfig('maxOutputTokens') },
  stop: { at: inConfig('stopSequences'), value: (stop) => [stop].flat() },
  // Google has no level for some efforts. A translation reads them all, and a relay fits them to its model.
  reasoning_effort: { at: inConfig(LEVEL, BUDGET), value: (effort) => String(effort).toUpperCase() },
  thinking: { at: inConfig(BUDGET, LEVEL), value: budgetOf },
  response_format: {
    at: inConfig('responseJsonSchema', 'responseSchema', 'responseMimeType'),
    set: setFormat,
  },
  tools: { at: ['tools'], value: toolsOf },
  tool_choice: { at: ['toolConfig.functionCallingConfig'], value: choiceOf },
  safety_settings: { at: ['safetySettings'] },
  cached_content: { at: ['cachedContent'] },
};

export const GEMINI_PARAMS: ParamRules = { spellings: SPELLINGS, shares: () => false, normalised };
