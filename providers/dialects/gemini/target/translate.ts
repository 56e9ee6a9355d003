import type {
  FunctionCallingConfigMode,
  GenerationConfig,
  ThinkingConfig,
  ThinkingLevel,
  Tool,
  ToolConfig,
} from '@google/genai';
import {
  Body,
  type Effort,
  type Format,
  forcesTool,
  type JsonObject,
  mediaIn,
  type Options,
  type Prompt,
  type Steps,
  type Target,
  type UpstreamBody,
  type UpstreamRequest,
} from '../../../../src/core/index.js';
import { quoted } from '../../common/checks.js';
import { conversationOf } from '../../common/conversation.js';
import { describe } from '../../common/media.js';
import { mapSchema } from '../../common/schema.js';
import { contentsOf, partOf, takesMedia } from './contents.js';
import { type Model, modelOf } from './models.js';

const MAX_STOP_SEQUENCES = 5;
const MIN_PRO_BUDGET = 128;
const MAX_BUDGET = 24_576;
const TOOL_NAME = /^[a-zA-Z_][\w.:-]{0,127}$/;
const MODES = { auto: 'AUTO', none: 'NONE', required: 'ANY' } as const;

const EFFORTS: Record<Effort, { level: `${ThinkingLevel}`; budget: number }> = {
  none: { level: 'MINIMAL', budget: 0 },
  minimal: { level: 'MINIMAL', budget: 512 },
  low: { level: 'LOW', budget: 1024 },
  medium: { level: 'MEDIUM', budget: 8192 },
  high: { level: 'HIGH', budget: MAX_BUDGET },
  xhigh: { level: 'HIGH', budget: MAX_BUDGET },
  max: { level: 'HIGH', budget: MAX_BUDGET },
};

export function lacks(prompt: Prompt, target: Target): string | undefined {
  const model = modelOf(target.profile);
  const { tools, options } = prompt;
  const refused = mediaIn(prompt).find(
    (media) => !takesMedia(media, model, target.provider.quirks.storageScheme),
  );
  if (refused) return describe(refused);
  const hasTools = tools.length > 0;
  if (model.isPlain && (hasTools || options.format)) return hasTools ? 'tools' : 'JSON output';
  if (hasTools && formatOf(options) && !model.takesJsonWithTools) return 'JSON output together with tools';
  if (options.stop.length > MAX_STOP_SEQUENCES) return `over ${MAX_STOP_SEQUENCES} stop sequences`;
  const tool = tools.find(({ name }) => !TOOL_NAME.test(name));
  return tool && `a tool named ${quoted(tool.name)}`;
}

export function* write(prompt: Prompt, { body, target, sessionData }: UpstreamRequest): Steps<UpstreamBody> {
  const model = modelOf(target.profile);
  const conversation = yield* conversationOf(prompt);
  const contents = yield* contentsOf(conversation.turns, model, sessionData);
  const system = conversation.system.map(partOf);
  if (model.isPlain && contents[0]?.parts) contents[0].parts = [...system, ...contents[0].parts];
  return {
    body: Body.lazy({
      systemInstruction: system.length > 0 && !model.isPlain ? { parts: system } : undefined,
      contents,
      ...(prompt.tools.length > 0 && toolsOf(prompt)),
      generationConfig: configOf(prompt.options, model),
      safetySettings: body.get('safety_settings') ?? undefined,
      cachedContent: body.get('cached_content') ?? undefined,
    }),
  };
}

/** A forced call leaves no text to format, and Gemini refuses the two together. */
const formatOf = (options: Options): Format | undefined => (forcesTool(options) ? undefined : options.format);

function toolsOf({ tools, options: { toolChoice } }: Prompt): { tools: Tool[]; toolConfig: ToolConfig } {
  const functionDeclarations = tools.map((tool) => ({
    name: tool.name,
    description: tool.description,
    parametersJsonSchema: tool.verbatim(),
  }));
  const isNamed = typeof toolChoice === 'object';
  const mode = MODES[isNamed ? 'required' : toolChoice] as FunctionCallingConfigMode;
  const allowedFunctionNames = isNamed ? [toolChoice.name] : undefined;
  return {
    tools: [{ functionDeclarations }],
    toolConfig: { functionCallingConfig: { mode, allowedFunctionNames } },
  };
}

function configOf(options: Options, model: Model): GenerationConfig {
  const { maxTokens, stop, temperature, topP, topK, seed } = options;
  const format = formatOf(options);
  return {
    maxOutputTokens: maxTokens,
    stopSequences: stop.length > 0 ? [...stop] : undefined,
    temperature,
    topP,
    topK,
    // Gemini's seed has 32 bits, and OpenAI's 64.
    seed: seed && seed | 0,
    ...(model.takesPenalties && {
      presencePenalty: options.presencePenalty || undefined,
      frequencyPenalty: options.frequencyPenalty || undefined,
    }),
    responseMimeType: format && 'application/json',
    responseJsonSchema: format?.schema && mapSchema(format.schema, supported),
    thinkingConfig: thinkingOf(options, model),
  };
}

/** Gemini knows no `const`, and allows nothing beside a `$ref` but other `$` keywords. */
function supported({ const: constant, $schema, ...node }: JsonObject): JsonObject {
  if (node.$ref)
    return Object.fromEntries(Object.entries(node).filter(([keyword]) => /^\$|^definitions$/.test(keyword)));
  return constant === undefined ? node : { ...node, enum: [constant] };
}

export function thinkingOf(
  { effort, thinkingBudget }: Pick<Options, 'effort' | 'thinkingBudget'>,
  model: Model,
): ThinkingConfig | undefined {
  if (!effort || model.thinking === 'never') return undefined;
  const includeThoughts = effort !== 'none' || undefined;
  let { level, budget } = EFFORTS[effort];
  if (model.thinking === 'budget') {
    budget = Math.min(thinkingBudget ?? budget, MAX_BUDGET);
    return { includeThoughts, thinkingBudget: model.isPro ? Math.max(budget, MIN_PRO_BUDGET) : budget };
  }
  if (level === 'MINIMAL' && !model.takesMinimalLevel) level = 'LOW';
  if (level === 'MEDIUM' && !model.takesMediumLevel) level = 'HIGH';
  return { includeThoughts, thinkingLevel: level as ThinkingLevel };
}
