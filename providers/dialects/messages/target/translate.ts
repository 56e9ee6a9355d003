// A prompt of any other dialect as a Messages request.
import {
  Body,
  digest,
  forcesTool,
  type JsonObject,
  mapInSteps,
  mediaIn,
  type Options,
  type Prompt,
  type Steps,
  type Target,
  textPart,
  type UpstreamBody,
  type UpstreamRequest,
} from '../../../../src/core/index.js';
import { addCacheMarks } from '../../common/caching.js';
import { quoted } from '../../common/checks.js';
import { conversationOf, type StrictTurn } from '../../common/conversation.js';
import { describe } from '../../common/media.js';
import { flattenUnion } from '../../common/schema.js';
import { assistantContent, contentBlock, marked, takesMedia, userContent } from '../blocks.js';
import { type Block, isMidwayWithoutThoughts, isThought, type Message } from '../fields.js';
import { samplingOf, thinkingOf } from '../settings.js';
import { recall } from '../thoughts.js';
import { settleEnding, withoutThoughts } from './history.js';
import { type Model, modelOf } from './models.js';
import { enforceable, isRecursive } from './schema.js';

const MAX_CACHE_MARKS = 4;
const MAX_STRICT_TOOLS = 20;
const TOOL_NAME = /^[\w-]{1,128}$/;
const JSON_ONLY =
  'Give your answer as one valid JSON object, with no code fence and no text before or after it.';
const BINDING_BETA = 'thinking-binding-controls-2026-08-01';
const DROP_STALE = { block_binding: { prefix_mismatch_behavior: 'drop_block' } };

/** The API has no mode for JSON without a schema, so it is asked for in words and checked on the way back. */
export const wantsAnyJson = ({ format }: Options): boolean => format !== undefined && !format.schema;

export function lacks(prompt: Prompt, target: Target): string | undefined {
  const { options, tools } = prompt;
  const model = modelOf(target.profile);
  const refused = mediaIn(prompt).find((media) => !takesMedia(media, model));
  if (refused) return describe(refused);
  if (forcesTool(options) && !model.takesForcedTool) return 'a forced tool_choice';
  const schema = options.format?.schema;
  if (schema && !model.takesSchema) return 'a JSON schema';
  if (schema && !enforceable(schema))
    return isRecursive(schema) ? 'a recursive JSON schema' : 'a JSON schema with free-form objects';
  if (!model.isClaude) return undefined;
  if (options.stop.some((sequence) => !sequence.trim())) return 'a stop sequence of white space';
  const tool = tools.find(({ name }) => !TOOL_NAME.test(name));
  return tool && `a tool named ${quoted(tool.name)}`;
}

export function* write(prompt: Prompt, upstream: UpstreamRequest): Steps<UpstreamBody> {
  const { target, stream, sessionData, learned } = upstream;
  const { options } = prompt;
  const model = modelOf(target.profile);
  const conversation = yield* conversationOf(prompt, { takesSystemTurns: model.takesSystemTurns });
  addCacheMarks(conversation, prompt, upstream);
  const maxTokens = options.maxTokens ?? Math.min(model.maxOutput, learned?.outputCap ?? Infinity);

  let messages = yield* messagesOf(conversation.turns, sessionData);
  let { thinking, effort } = thinkingOf(options, model, maxTokens);
  if (thinking?.type === 'enabled' && isMidwayWithoutThoughts(messages)) thinking = undefined;
  const hasThoughts = messages.some(({ content }) => (content as Block[]).some(isThought));
  if (hasThoughts && !thinking && !model.thinksUnasked) messages = withoutThoughts(messages);
  messages = settleEnding(messages, model.takesPrefill && !thinking && !options.format);

  const tools = toolsOf(prompt, model, stream);
  const system = [...conversation.system, ...(wantsAnyJson(options) ? [textPart(JSON_ONLY)] : [])].map(
    contentBlock,
  );
  keepLastMarks(
    [{ content: tools }, { content: system }, ...messages],
    MAX_CACHE_MARKS - (options.cache ? 1 : 0),
  );
  const schema = options.format?.schema && enforceable(options.format.schema);
  // The clouds refuse a beta that they do not know.
  const dropsStale = thinking && model.bindsThoughts && target.provider.type === 'anthropic' && hasThoughts;

  const body = Body.lazy({
    model: target.model,
    max_tokens: maxTokens,
    stream: stream || undefined,
    ...(tools.length > 0 && { tools, tool_choice: choiceOf(options) }),
    system: system.length > 0 ? system : undefined,
    messages,
    thinking: dropsStale ? { ...thinking, ...DROP_STALE } : thinking,
    output_config:
      effort || schema ? { effort, format: schema && { type: 'json_schema', schema } } : undefined,
    stop_sequences: options.stop.length > 0 ? options.stop : undefined,
    ...samplingOf(options, model, thinking !== undefined, target),
    ...marked(options.cache),
    metadata: options.user === undefined ? undefined : { user_id: opaqueId(options.user) },
  });
  return { body, headers: dropsStale ? { 'anthropic-beta': BINDING_BETA } : undefined };
}

function* messagesOf(
  turns: readonly StrictTurn[],
  sessionData: UpstreamRequest['sessionData'],
): Steps<Message[]> {
  const messages: Message[] = [];
  yield* mapInSteps(turns, (turn) => {
    const content =
      turn.role === 'user' ? userContent(turn) : assistantContent(turn, recall(sessionData, turn));
    messages.push({ role: turn.role, content });
    if (turn.role === 'user' && turn.system)
      messages.push({ role: 'system', content: turn.system.map(contentBlock) });
  });
  return messages;
}

/** Anthropic refuses an id that looks like an email address. */
const opaqueId = (user: string) => (/^[\w.:-]{1,256}$/.test(user) ? user : digest(user));

/** A later mark covers all that comes before it, so the earliest are the ones to lose. */
function keepLastMarks(messages: readonly Message[], room: number): void {
  const marks: Block[] = [];
  for (const { content } of messages)
    for (const block of content as Block[]) if (block.cache_control) marks.push(block);
  for (const block of marks.slice(0, -room)) block.cache_control = undefined;
}

function toolsOf({ tools }: Prompt, model: Model, stream: boolean): JsonObject[] {
  let room = model.isClaude && model.takesSchema ? MAX_STRICT_TOOLS : 0;
  return tools.map((tool) => {
    const schema = flattenUnion(tool.schema);
    const enforced = tool.strict && room > 0 ? enforceable(schema) : undefined;
    if (enforced) room--;
    return {
      name: tool.name,
      description: tool.description,
      input_schema: enforced ?? (schema === tool.schema ? tool.verbatim() : schema),
      strict: enforced && true,
      // Otherwise a call's input is held back until it is whole, which can take minutes.
      eager_input_streaming: (stream && model.isClaude) || undefined,
      ...marked(tool.cache),
    };
  });
}

function choiceOf({ toolChoice, parallelTools }: Options): JsonObject {
  if (toolChoice === 'none') return { type: 'none' };
  const serial = parallelTools ? undefined : { disable_parallel_tool_use: true };
  if (typeof toolChoice === 'object') return { type: 'tool', name: toolChoice.name, ...serial };
  return { type: toolChoice === 'auto' ? 'auto' : 'any', ...serial };
}
