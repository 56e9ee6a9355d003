import { type Body, type ChatMessage, isObject, type Target, Trait, textOf } from '../../src/core/index.js';
import { portableId } from '../common/names.js';
import { isOpenAiModel } from './models.js';

/** Gives back the very list that it got if there was nothing to fix. */
type Fix = (messages: History) => History;
type History = readonly ChatMessage[];

export const REASONING_FIELDS = ['reasoning_content', 'reasoning', 'reasoning_details'];
export const VENDOR_FIELDS = ['extra_content', 'thinking_blocks', 'cache_control'];
/** A client that appends OpenAI's reply to its history sends these back. */
export const ECHOED_FIELDS = ['refusal', 'annotations', 'parsed', 'parsed_arguments'];

/** The history as this target needs it, or undefined if it will do. It is parsed only if a fix may apply. */
export function fixHistory(body: Body, target: Target): History | undefined {
  const fixes = fixesFor(body, target);
  if (fixes.length === 0) return undefined;
  const given = body.messages;
  const fixed = fixes.reduce((messages, fix) => fix(messages), given);
  return fixed === given ? undefined : fixed;
}

function fixesFor(body: Body, { provider, model }: Target): Fix[] {
  const { currentOpenAi, toolIds, reasoningFields, foreignFields, singleSystem } = provider.quirks;
  const fixes: Fix[] = [];
  if (!currentOpenAi && body.mayHave(Trait.developerRole)) fixes.push(developerAsSystem);
  if (singleSystem) fixes.push(joinSystem);
  if (toolIds === 'nine' && body.mayHave(Trait.toolResults)) fixes.push(nineCharacterIds);
  if (toolIds === 'short' && body.mayHave(Trait.longToolId)) fixes.push(shortIds);
  if (reasoningFields === 'require' && body.mayHave(Trait.toolResults)) fixes.push(fillReasoning);
  if (reasoningFields === 'drop' && body.mayHave(Trait.reasoningFields))
    fixes.push(without(REASONING_FIELDS));
  if (body.mayHave(Trait.vendorFields) && (foreignFields || (currentOpenAi && isOpenAiModel(model)))) {
    fixes.push(without(VENDOR_FIELDS));
  }
  if (foreignFields === 'all' && mentions(body, ECHOED_FIELDS)) fixes.push(without(ECHOED_FIELDS));
  return fixes;
}

function mentions(body: Body, names: string[]): boolean {
  const bytes = body.bytes();
  return names.some((name) => bytes.includes(`"${name}"`));
}

/** Like `map`, but keeps the list itself if every item was kept. */
function revise<T>(items: readonly T[], change: (item: T) => T): readonly T[] {
  const changed = items.map(change);
  return changed.every((item, index) => item === items[index]) ? items : changed;
}

function reviseList<T extends object>(holder: T, field: keyof T, change: (item: unknown) => unknown): T {
  const items = holder[field];
  if (!Array.isArray(items)) return holder;
  const changed = revise(items, change);
  return changed === items ? holder : { ...holder, [field]: changed };
}

const eachMessage =
  (change: (message: ChatMessage) => ChatMessage): Fix =>
  (messages) =>
    revise(messages, change);

const developerAsSystem = eachMessage((message) =>
  message.role === 'developer' ? { ...message, role: 'system' } : message,
);

const joinSystem: Fix = (messages) => {
  const system = messages.filter(({ role }) => role === 'system');
  if (system.length === 0 || (system.length === 1 && system[0] === messages[0])) return messages;
  const content = system.map((message) => textOf(message.content)).join('\n\n');
  return [{ role: 'system', content }, ...messages.filter(({ role }) => role !== 'system')];
};

export const fillReasoning = eachMessage((message) => {
  if (message.role !== 'assistant' || typeof message.reasoning_content === 'string') return message;
  return { ...message, reasoning_content: typeof message.reasoning === 'string' ? message.reasoning : '' };
});

function idsThat(fit: (id: string) => boolean): Fix {
  const mend = <T>(holder: T, field: string): T => {
    const id = isObject(holder) && holder[field];
    return typeof id === 'string' && !fit(id) ? { ...holder, [field]: portableId(id) } : holder;
  };
  return eachMessage((message) =>
    reviseList(mend(message, 'tool_call_id'), 'tool_calls', (call) => mend(call, 'id')),
  );
}

const nineCharacterIds = idsThat((id) => /^[a-zA-Z0-9]{9}$/.test(id));
const shortIds = idsThat((id) => id.length <= 40);

/** Takes fields off messages, their parts and their tool calls. */
export function without(names: readonly string[]): Fix {
  const omit = <T>(holder: T): T => {
    if (!isObject(holder) || !names.some((name) => name in holder)) return holder;
    return Object.fromEntries(Object.entries(holder).filter(([name]) => !names.includes(name))) as T;
  };
  const fromPart = (part: unknown) =>
    isObject(part) && part.type === 'refusal' && names.includes('refusal')
      ? { type: 'text', text: part.refusal }
      : omit(part);
  const fromCall = (call: unknown) => {
    if (!isObject(call)) return call;
    const inner = omit(call.function);
    return omit(inner === call.function ? call : { ...call, function: inner });
  };
  return eachMessage((message) => {
    let rest = omit(message);
    // A refusal is what the assistant said in that turn, so it stays as its text.
    if (message.refusal && !rest.refusal && !rest.content)
      rest = { ...rest, content: String(message.refusal) };
    return reviseList(reviseList(rest, 'content', fromPart), 'tool_calls', fromCall);
  });
}
