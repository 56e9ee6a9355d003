// Translates a request of another dialect into the plainest chat that says it, since most servers know no more.
import {
  Body,
  type JsonObject,
  type ModelProfile,
  mapInSteps,
  mediaIn,
  type Options,
  type Part,
  type Prompt,
  type Reasoning,
  type Steps,
  type Target,
  type Turn,
  textPart,
  type UpstreamRequest,
} from '../../../../src/core/index.js';
import { addCacheMarks, cacheKeyOf } from '../../common/caching.js';
import {
  type AssistantTurn,
  type Content,
  conversationOf,
  type PairedCall,
  type UserTurn,
} from '../../common/conversation.js';
import { describe } from '../../common/media.js';
import { portableId } from '../../common/names.js';
import { isOpenAiModel, isOpenAiReasoner, takesStrictly } from '../../common/openai.js';
import { formatOf, messagesOf } from '../caller/write-prompt.js';

const MAX_OPENAI_STOPS = 4;
const MAX_NAME = 64;
const MAX_CALL_ID = 40;
const KIMI_ID = /^functions\.[\w-]+:\d+$/;

export function lacks(prompt: Prompt, { profile }: Target): string | undefined {
  if (prompt.options.stop.length > MAX_OPENAI_STOPS && isOpenAiModel(profile))
    return `more than ${MAX_OPENAI_STOPS} stop sequences`;
  const media = mediaIn(prompt).find(({ type, url }) =>
    url ? !type.startsWith('image/') : type.startsWith('video/'),
  );
  return media && describe(media);
}

export function* translate(prompt: Prompt, upstream: UpstreamRequest): Steps<Body> {
  const { target, stream, sessionData } = upstream;
  const model = target.profile;
  // Many chat templates refuse a system message anywhere but at the start.
  const conversation = yield* conversationOf(prompt, { takesSystemTurns: isOpenAiModel(model) });
  addCacheMarks(conversation, prompt, upstream);
  const turns = yield* mapInSteps(conversation.turns, (turn) =>
    turn.role === 'user'
      ? [userTurn(turn, model), ...systemTurn(turn.system, model)]
      : assistantTurn(turn, target),
  );
  const written = [...systemTurn(conversation.system, model), ...turns.flat()];
  const messages = (yield* mapInSteps(written, messagesOf)).flat();
  return Body.lazy({
    model: target.model,
    messages: withThoughtsIn(sessionData.get(thoughtFieldName(target.model)), messages),
    ...toolFields(prompt, model),
    ...optionFields(prompt.options, model),
    prompt_cache_key: cacheKeyOf(conversation, prompt, upstream),
    ...(stream && { stream, stream_options: { include_usage: true } }),
  });
}

/** The name in the session's data of the field that a model writes its thoughts in, if that is not the usual one. */
export const thoughtFieldName = (model: string): string => `thought-field ${model}`;

/** Some servers read thoughts only from the field that they write them in. */
function withThoughtsIn(field: string | undefined, messages: JsonObject[]): JsonObject[] {
  if (!field) return messages;
  return messages.map(({ reasoning_content: thoughts, ...rest }) => ({ ...rest, [field]: thoughts }));
}

/** A name that fits chat's limit, for a tool or an end user. */
export const shortName = (name: string): string =>
  name.length > MAX_NAME ? `${name.slice(0, MAX_NAME - 10)}_${portableId(name)}` : name;

function idOf({ id, givenId }: PairedCall, model: ModelProfile): string {
  // Kimi loses track of its calls under any ids but its own.
  if (KIMI_ID.test(givenId) && model.family === 'kimi') return givenId;
  return id.length > MAX_CALL_ID ? portableId(id) : id;
}

/** A text file goes as its text. Cache marks mean something only to Claude, behind a gateway. */
function plain(part: Content, model: ModelProfile): Content {
  const cache = model.family === 'claude' ? part.cache : undefined;
  if (part.kind === 'text') return { kind: 'text', text: part.text, cache };
  if (!part.type.startsWith('text/') || !part.data) return { ...part, cache };
  const text = Buffer.from(part.data, 'base64').toString();
  return { kind: 'text', text: part.name ? `${part.name}:\n${text}` : text, cache };
}

const systemTurn = (parts: readonly Content[] | undefined, model: ModelProfile): Turn[] =>
  parts?.length ? [{ role: 'system', parts: parts.map((part) => plain(part, model)) }] : [];

/** A tool's message takes only text, so its media follow in the user's. */
function userTurn({ answers, parts }: UserTurn, model: ModelProfile): Turn {
  const moved: Content[] = [];
  const results = answers.map((call): Part => {
    const content = call.result.parts.map((part) => plain(part, model));
    const texts: Content[] = content.filter(({ kind }) => kind === 'text');
    const media = content.filter(({ kind }) => kind === 'media');
    const id = idOf(call, model);
    if (media.length > 0) {
      texts.push(textPart('(The attachments are in the next user message.)'));
      for (const part of [textPart(`Attachments of tool call ${id}:`), ...media]) moved.push(part);
    }
    const last = texts.pop() ?? textPart('');
    texts.push(last.cache || !call.result.cache ? last : plain({ ...last, cache: call.result.cache }, model));
    return { kind: 'tool-result', id, parts: texts };
  });
  return { role: 'user', parts: [...results, ...moved, ...parts.map((part) => plain(part, model))] };
}

function assistantTurn({ parts }: AssistantTurn, target: Target): Turn {
  const written = parts.flatMap((part): Part | Part[] => {
    if (part.kind === 'text') return part;
    if (part.kind === 'reasoning') return reasoningFor(part, target);
    return {
      kind: 'tool-call',
      id: idOf(part, target.profile),
      name: shortName(part.name),
      text: part.args.json,
    };
  });
  return { role: 'assistant', parts: written };
}

/** A signature goes only to the model that made it, and another vendor's signed thoughts stay behind. */
function reasoningFor(part: Reasoning, { model, profile }: Target): Reasoning[] {
  const { signature, text } = part;
  if (signature?.dialect === 'chat' && signature.id === model) return [part];
  if (isOpenAiModel(profile)) return [];
  if (signature?.dialect === 'gemini') return profile.family === 'gemini' ? [part] : [];
  if (signature && signature.dialect !== 'chat') return [];
  return [{ kind: 'reasoning', text }];
}

function toolFields(
  { tools, options: { toolChoice, parallelTools } }: Prompt,
  model: ModelProfile,
): JsonObject {
  if (tools.length === 0) return {};
  const named = typeof toolChoice === 'object' && { name: shortName(toolChoice.name) };
  return {
    tools: tools.map((tool) => ({
      type: 'function',
      function: {
        name: shortName(tool.name),
        description: tool.description,
        parameters: tool.verbatim(),
        strict: (tool.strict && takesStrictly(tool.schema, model)) || undefined,
      },
    })),
    ...(toolChoice !== 'auto' && { tool_choice: named ? { type: 'function', function: named } : toolChoice }),
    ...(!parallelTools && { parallel_tool_calls: false }),
  };
}

function optionFields(options: Options, model: ModelProfile): JsonObject {
  const { effort, format, stop, user } = options;
  const strict = format?.schema && format.strict && takesStrictly(format.schema, model);
  const isReasoner = isOpenAiReasoner(model);
  const isBeyondMost = !isReasoner && (effort === 'max' || effort === 'xhigh');
  const takesEffort = isReasoner || !isOpenAiModel(model);
  return {
    max_tokens: options.maxTokens,
    response_format: formatOf(format && { ...format, strict }),
    stop: stop.length > 0 ? stop : undefined,
    seed: options.seed,
    user: user && shortName(user),
    ...(takesEffort && { reasoning_effort: isBeyondMost ? 'high' : effort }),
    ...(isReasoner && { verbosity: options.verbosity }),
    ...((!isReasoner || effort === 'none') && {
      temperature: options.temperature,
      top_p: options.topP,
      presence_penalty: options.presencePenalty,
      frequency_penalty: options.frequencyPenalty,
    }),
  };
}
