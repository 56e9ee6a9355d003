// Readers and editors of a Messages request as plain JSON, mostly of its history.
import {
  type Body,
  isObject,
  isSame,
  itemsOf,
  type JsonObject,
  mayBeInexact,
  type Native,
  textAt,
  Verbatim,
} from '../../../src/core/index.js';

export type Block = JsonObject;
export type Message = JsonObject;

export const native = (value: JsonObject): Native => ({ dialect: 'messages', value });

/** The original JSON of a part or event, if it came in this dialect. */
export const ownValue = (given: Native | undefined): JsonObject | undefined =>
  given?.dialect === 'messages' ? given.value : undefined;

export function objectAt(body: Body, name: string): JsonObject {
  const value = body.get(name);
  return isObject(value) ? value : {};
}

export const withOutputConfig = (body: Body, config: JsonObject): Body =>
  body.with({ output_config: Object.values(config).some(Boolean) ? config : undefined });

export const textBlock = (text: string): Block => ({ type: 'text', text });

export function blocksIn(content: unknown): Block[] {
  if (typeof content === 'string') return [textBlock(content)];
  return Array.isArray(content) ? content.filter(isObject) : [];
}

export const isThought = (block: { type?: unknown } | undefined): boolean =>
  block?.type === 'thinking' || block?.type === 'redacted_thinking';

const has = ({ content }: Message, type: string) => blocksIn(content).some((block) => block.type === type);

/** The messages, with each tool input as it was written wherever parsing could change it. */
export function messagesIn(body: Body): readonly Message[] {
  const messages = body.objects('messages');
  const json = body.raw('messages') as string;
  if (!mayBeInexact(json)) return messages;
  const texts = itemsOf(json);
  return messages.map((message, index) => {
    const text = texts[index] as string;
    if (!Array.isArray(message.content) || !mayBeInexact(text)) return message;
    return { ...message, content: withExactInputs(message.content, text) };
  });
}

/** A message's blocks, given the message's JSON text. */
export function withExactInputs(blocks: readonly unknown[], json: string): unknown[] {
  let texts: string[] | undefined;
  return blocks.map((block, index) => {
    if (!isObject(block) || !isObject(block.input)) return block;
    texts ??= itemsOf(textAt(json, 'content') as string);
    return { ...block, input: new Verbatim(textAt(texts[index], 'input') as string) };
  });
}

export const inputOf = ({ input }: Block): string =>
  input instanceof Verbatim ? input.json : JSON.stringify(input ?? {});

/** Edits each message's blocks. One that does not change stays the same object, and one that is emptied goes. */
export function mapBlocks(
  messages: readonly Message[],
  edit: (blocks: Block[], message: Message) => Block[],
): Message[] {
  return messages.flatMap((message) => {
    const blocks = blocksIn(message.content);
    const content = edit(blocks, message);
    if (isSame(blocks, content)) return [message];
    return content.length > 0 ? [{ ...message, content }] : [];
  });
}

/** The body with its history edited, or the same body if nothing changed. */
export function editHistory(body: Body, edit: (messages: readonly Message[]) => readonly Message[]): Body {
  const given = messagesIn(body);
  const messages = edit(given);
  return isSame(given, messages) ? body : body.with({ messages });
}

/** A turn that has thoughts must begin with one. A resumed turn may have had its text first. */
export function thoughtFirst<T extends { type?: unknown }>(blocks: T[]): T[] {
  const first = blocks.findIndex(isThought);
  return first > 0 ? [blocks[first] as T, ...blocks.filter((_, index) => index !== first)] : blocks;
}

/** Whether the history ends in a tool loop that began without thinking. Claude refuses a thinking budget there. */
export function isMidwayWithoutThoughts(messages: readonly Message[]): boolean {
  const isResult = (message: Message | undefined) => message !== undefined && has(message, 'tool_result');
  const question = messages.findLastIndex(
    (message, index) => message.role === 'user' && !isResult(message) && !isResult(messages[index - 1]),
  );
  const loop = messages.slice(question + 1);
  const first = loop.find(({ role }) => role === 'assistant');
  return loop.some(isResult) && !isThought(blocksIn(first?.content)[0]);
}
