// Translates a request of another dialect into Responses.
import {
  Body,
  digest,
  type JsonObject,
  type ModelProfile,
  mapInSteps,
  mediaIn,
  type Options,
  type Prompt,
  type Steps,
  textIn,
  textPart,
  type UpstreamBody,
  type UpstreamRequest,
} from '../../../../src/core/index.js';
import { cacheKeyOf } from '../../common/caching.js';
import { type AssistantTurn, conversationOf, type UserTurn } from '../../common/conversation.js';
import { describe } from '../../common/media.js';
import { isOpenAiModel, isOpenAiReasoner, takesStrictly } from '../../common/openai.js';
import { assistantMessage, formatOf, inputPart, reasoningItem, resultOutput } from '../content.js';
import { PARAGRAPH } from '../items.js';
import { MIN_OUTPUT_TOKENS } from '../params.js';

const MAX_USER = 64;

/** Where a call's sealed reasoning is kept, for clients that drop it. Only the key that made it can decrypt it. */
export const reasoningName = (fingerprint: string, callId: string): string =>
  `reasoning ${fingerprint} ${callId}`;

export function lacks(prompt: Prompt): string | undefined {
  if (prompt.options.stop.length > 0) return 'stop sequences';
  const sound = mediaIn(prompt).find(({ type }) => /^(?:audio|video)\//.test(type));
  return sound && describe(sound);
}

export function* write(prompt: Prompt, upstream: UpstreamRequest): Steps<UpstreamBody> {
  const { target, stream, learned } = upstream;
  const conversation = yield* conversationOf(prompt, { takesSystemTurns: isOpenAiModel(target.profile) });
  const { system, turns } = conversation;
  const items = yield* mapInSteps(turns, (turn) =>
    turn.role === 'user' ? userItems(turn) : assistantItems(turn, upstream),
  );
  const fields: JsonObject = {
    model: target.model,
    instructions: textIn(system, PARAGRAPH) || undefined,
    input: items.flat(),
    ...toolFields(prompt, target.profile),
    ...settingFields(prompt.options, upstream),
    prompt_cache_key: cacheKeyOf(conversation, prompt, upstream),
    store: false,
    stream: stream || undefined,
  };
  for (const name of learned?.dropped ?? []) delete fields[name];
  return { body: Body.lazy(fields) };
}

function userItems({ answers, parts, system }: UserTurn): JsonObject[] {
  const results = answers.map(({ id, result }) => ({
    type: 'function_call_output',
    call_id: id,
    output: resultOutput(result.isError ? [textPart('The tool failed:'), ...result.parts] : result.parts),
  }));
  return [
    ...results,
    ...(parts.length > 0 ? [{ role: 'user', content: parts.map(inputPart) }] : []),
    ...(system ? [{ role: 'developer', content: system.map(inputPart) }] : []),
  ];
}

const writesPhases = (model: ModelProfile) => isOpenAiModel(model) && model.version >= 5.3;

function assistantItems(
  { parts, calls }: AssistantTurn,
  { sessionData, key, target }: UpstreamRequest,
): JsonObject[] {
  // No other dialect keeps a message's phase, and the model takes a message without one for its final answer.
  const phase = calls.length > 0 && writesPhases(target.profile) ? 'commentary' : undefined;
  const items = parts.flatMap<JsonObject>((part) => {
    if (part.kind === 'text') return assistantMessage(part.text, phase);
    if (part.kind === 'tool-call')
      return { type: 'function_call', call_id: part.id, name: part.name, arguments: part.args.json };
    return part.signature?.dialect === 'responses' ? reasoningItem(part.text, part.signature.value) : [];
  });
  const call = parts.find((part) => part.kind === 'tool-call');
  if (!call || items.some(({ type }) => type === 'reasoning')) return items;
  const kept = sessionData.get(reasoningName(key.fingerprint, call.givenId));
  return kept ? [reasoningItem('', kept), ...items] : items;
}

function toolFields(
  { tools, options: { toolChoice, parallelTools } }: Prompt,
  model: ModelProfile,
): JsonObject {
  if (tools.length === 0) return {};
  return {
    // `strict` is always sent, since leaving it out would make every optional argument required.
    tools: tools.map((tool) => {
      const { name, description } = tool;
      const strict = tool.strict && takesStrictly(tool.schema, model);
      return { type: 'function', name, description, parameters: tool.verbatim(), strict };
    }),
    tool_choice: typeof toolChoice === 'string' ? toolChoice : { type: 'function', name: toolChoice.name },
    parallel_tool_calls: parallelTools ? undefined : false,
  };
}

function settingFields(options: Options, { target, learned }: UpstreamRequest): JsonObject {
  const model = target.profile;
  const { format, verbosity, maxTokens, user } = options;
  const strict = format?.schema && format.strict && takesStrictly(format.schema, model);
  const mayReason = isOpenAiReasoner(model) || !isOpenAiModel(model);
  const effort = mayReason ? options.effort : undefined;
  const takesSampling = !isOpenAiReasoner(model) || effort === 'none';
  return {
    max_output_tokens:
      maxTokens && Math.max(MIN_OUTPUT_TOKENS, Math.min(maxTokens, learned?.outputCap ?? maxTokens)),
    reasoning: effort && {
      effort,
      summary: effort === 'none' ? undefined : 'auto',
    },
    include: mayReason ? ['reasoning.encrypted_content'] : undefined,
    text: format || verbosity ? { format: format && formatOf({ ...format, strict }), verbosity } : undefined,
    temperature: takesSampling ? options.temperature : undefined,
    top_p: takesSampling ? options.topP : undefined,
    user: user && user.length > MAX_USER ? digest(user) : user,
  };
}
