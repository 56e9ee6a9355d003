import type {
  FunctionCallingConfigMode,
  GenerationConfig,
  ThinkingConfig,
  ThinkingLevel,
  Tool,
  ToolConfig,
} from '@google/genai';
import type { Body, JsonObject, WireCall } from '../../src/core/index.js';
import { type Chat, type Effort, numberIn, type Options } from '../common/chat.js';
import { mapSchema } from '../common/schema.js';
import { isForced } from '../common/tools.js';
import { contentsOf, partOf } from './contents.js';
import { type Model, modelOf } from './models.js';

const MODES = { auto: 'AUTO', none: 'NONE', required: 'ANY' } as const;
const MIN_PRO_BUDGET = 128;
const MAX_BUDGET = 24_576;

const EFFORTS: Record<Effort, { level: `${ThinkingLevel}`; budget: number }> = {
  none: { level: 'MINIMAL', budget: 0 },
  minimal: { level: 'MINIMAL', budget: 512 },
  low: { level: 'LOW', budget: 1024 },
  medium: { level: 'MEDIUM', budget: 8192 },
  high: { level: 'HIGH', budget: MAX_BUDGET },
  xhigh: { level: 'HIGH', budget: MAX_BUDGET },
  max: { level: 'HIGH', budget: MAX_BUDGET },
};

/** A forced call leaves no text to format, and Gemini refuses the two together. */
export const formatOf = (options: Options): Options['format'] =>
  isForced(options) ? undefined : options.format;

export function paramsOf(chat: Chat, { body, target, sessionData }: WireCall): object {
  const model = modelOf(target.model);
  const contents = contentsOf(chat.turns, model, sessionData);
  const system = chat.system.map(partOf);
  if (model.isPlain && contents[0]?.parts) contents[0].parts = [...system, ...contents[0].parts];
  return {
    systemInstruction: system.length > 0 && !model.isPlain ? { parts: system } : undefined,
    contents,
    ...(chat.tools.length > 0 && toolsOf(chat)),
    generationConfig: configOf(chat, body, model),
    safetySettings: body.get('safety_settings') ?? undefined,
    cachedContent: body.get('cached_content') ?? undefined,
  };
}

function toolsOf({ tools, choice }: Chat): { tools: Tool[]; toolConfig: ToolConfig } {
  const functionDeclarations = tools.map(({ name, description, verbatim }) => ({
    name,
    description,
    parametersJsonSchema: verbatim(),
  }));
  const isNamed = typeof choice === 'object';
  const mode = MODES[isNamed ? 'required' : choice] as FunctionCallingConfigMode;
  return {
    tools: [{ functionDeclarations }],
    toolConfig: {
      functionCallingConfig: { mode, allowedFunctionNames: isNamed ? [choice.name] : undefined },
    },
  };
}

function configOf(chat: Chat, body: Body, model: Model): GenerationConfig {
  const format = formatOf(chat);
  const seed = numberIn(body, 'seed');
  return {
    maxOutputTokens: chat.maxTokens,
    stopSequences: chat.stop.length > 0 ? chat.stop : undefined,
    temperature: chat.temperature,
    topP: chat.topP,
    topK: chat.topK,
    // Gemini's seed has 32 bits, and OpenAI's 64.
    seed: seed && seed | 0,
    ...(model.takesPenalties && {
      presencePenalty: numberIn(body, 'presence_penalty') || undefined,
      frequencyPenalty: numberIn(body, 'frequency_penalty') || undefined,
    }),
    responseMimeType: format && 'application/json',
    responseJsonSchema: format?.schema && mapSchema(format.schema, supported),
    thinkingConfig: thinkingOf(chat, model),
  };
}

/** Gemini knows no `const`, and allows nothing beside a `$ref` but other `$` keywords. */
function supported({ const: constant, $schema, ...node }: JsonObject): JsonObject {
  if (node.$ref)
    return Object.fromEntries(Object.entries(node).filter(([keyword]) => /^\$|^definitions$/.test(keyword)));
  return constant === undefined ? node : { ...node, enum: [constant] };
}

function thinkingOf({ effort, thinkingBudget }: Chat, model: Model): ThinkingConfig | undefined {
  if (!effort || model.thinking === 'never') return undefined;
  const includeThoughts = effort !== 'none' || undefined;
  let { level, budget } = EFFORTS[effort];
  if (model.thinking === 'budget') {
    budget = Math.min(thinkingBudget ?? budget, MAX_BUDGET);
    return { includeThoughts, thinkingBudget: model.isPro ? Math.max(budget, MIN_PRO_BUDGET) : budget };
  }
  if (level === 'MINIMAL' && model.isPro) level = 'LOW';
  if (level === 'MEDIUM' && !model.takesMediumLevel) level = 'HIGH';
  return { includeThoughts, thinkingLevel: level as ThinkingLevel };
}
