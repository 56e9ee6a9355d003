import type {
  ContentBlockParam,
  MessageCreateParams,
  ToolChoice,
} from '@anthropic-ai/sdk/resources/messages';
import { digest, isObject, type WireCall } from '../../src/core/index.js';
import type { Chat } from '../common/chat.js';
import { text } from '../common/parts.js';
import { GO_ON } from '../common/refusals.js';
import { type Turn, userTurn } from '../common/turns.js';
import { assistantContent, marked, textBlock, userContent } from './messages.js';
import { type Model, modelOf } from './models.js';
import { enforceable } from './schema.js';
import { samplingOf, thinkingOf } from './settings.js';
import { isThought, recall, type Slot } from './thoughts.js';

const MAX_CACHE_MARKS = 4;
const MAX_STRICT_TOOLS = 20;
const JSON_ONLY =
  'Give your answer as one valid JSON object, with no code fence and no text before or after it.';

type Params = Omit<MessageCreateParams, 'tools'> & { tools?: object[] };
type Message = { role: Turn['role']; content: ContentBlockParam[] };

/** The API has no mode for JSON without a schema, so it is asked for in words and checked on the way back. */
export const wantsAnyJson = ({ format }: Chat): boolean => format !== undefined && !format.schema;

export function paramsOf(
  chat: Chat,
  { body, target, sessionData, stream }: WireCall,
  apiVersion: string,
): Params {
  const model = modelOf(target.model);
  const maxTokens = chat.maxTokens ?? model.maxOutput;
  const layouts = chat.turns.map((turn) => (turn.role === 'assistant' ? recall(sessionData, turn) : []));
  const { thinking, effort } = thinkingOf(
    chat,
    model,
    maxTokens,
    isMidwayWithoutThoughts(chat.turns, layouts),
  );
  const schema = chat.format?.schema && enforceable(chat.format.schema);

  const tools = toolsOf(chat, model);
  const system = (wantsAnyJson(chat) ? [...chat.system, text(JSON_ONLY)] : chat.system).map(textBlock);
  const messages = messagesOf(chat.turns, thinking || model.thinksUnasked ? layouts : []);
  settleEnding(messages, model.takesPrefill && !thinking && !chat.format);
  const autoCache = body.get('cache_control');
  const blocks = [...tools, ...system, ...messages.flatMap(({ content }) => content)];
  keepLastMarks(blocks, MAX_CACHE_MARKS - (isObject(autoCache) ? 1 : 0));
  const user = body.get('safety_identifier') ?? body.get('user');

  return {
    model: target.model,
    max_tokens: maxTokens,
    stream: stream || undefined,
    ...(tools.length > 0 && { tools, tool_choice: choiceOf(chat) }),
    system: system.length > 0 ? system : undefined,
    messages,
    thinking,
    output_config:
      effort || schema ? { effort, format: schema && { type: 'json_schema', schema } } : undefined,
    stop_sequences: chat.stop.length > 0 ? chat.stop : undefined,
    ...samplingOf(chat, model, thinking !== undefined, apiVersion),
    ...(isObject(autoCache) && marked(autoCache)),
    // Anthropic wants an opaque id, and refuses one that looks like an email address.
    metadata:
      typeof user === 'string' ? { user_id: /^[\w.:-]{1,256}$/.test(user) ? user : digest(user) } : undefined,
  };
}

function isMidwayWithoutThoughts(turns: Turn[], layouts: Slot[][]): boolean {
  const question = turns.findLastIndex((turn) => turn.role === 'user' && turn.answers.length === 0);
  return question + 2 < turns.length && !isThought(layouts[question + 1]?.[0]);
}

function messagesOf(turns: Turn[], layouts: Slot[][]): Message[] {
  return turns.map((turn, index) => ({
    role: turn.role,
    content: turn.role === 'user' ? userContent(turn) : assistantContent(turn, layouts[index] ?? []),
  }));
}

/** A history that ends on the assistant is a prefill, which must not end in white space. */
function settleEnding(messages: Message[], takesPrefill: boolean): void {
  const { role, content } = messages.at(-1) as Message;
  if (role === 'user') return;
  const last = content.at(-1);
  if (takesPrefill && last?.type === 'text' && !content.some(isThought)) last.text = last.text.trimEnd();
  else messages.push({ role: 'user', content: userContent(userTurn(text(GO_ON))) });
}

/** A later mark covers all that comes before it, so the earliest are the ones to lose. */
function keepLastMarks(blocks: object[], room: number): void {
  const marks = blocks.filter((block) => 'cache_control' in block);
  for (const block of marks.slice(0, -room)) block.cache_control = undefined;
}

function toolsOf({ tools }: Chat, model: Model): object[] {
  let room = model.isClaude && model.takesSchema ? MAX_STRICT_TOOLS : 0;
  return tools.map(({ name, description, schema, verbatim, strict, cache }) => {
    const enforced = strict && room > 0 ? enforceable(schema) : undefined;
    if (enforced) room--;
    return {
      name,
      description,
      input_schema: enforced ?? verbatim(),
      strict: enforced && true,
      ...marked(cache),
    };
  });
}

function choiceOf({ choice, parallel }: Chat): ToolChoice | undefined {
  if (choice === 'none') return { type: 'none' };
  const serial = parallel ? undefined : { disable_parallel_tool_use: true };
  if (choice === 'auto') return { type: 'auto', ...serial };
  return choice === 'required' ? { type: 'any', ...serial } : { type: 'tool', name: choice.name, ...serial };
}
