// Fixes to the fields of a history's messages.
import { type Body, isObject, isSame, type JsonObject, objectsIn } from '../../../../src/core/index.js';
import { portableId } from '../../common/names.js';
import { isPacked, UNSIGNED } from '../../common/signatures.js';
import { omit, stringOr, textOf } from '../fields.js';
import { callSignature, signedCallFields } from '../signatures.js';

export type History = readonly JsonObject[];
/** Keeps each message that needs no change as the very same object. */
export type Fix = (messages: History) => History;

export const REASONING_FIELDS = ['reasoning_content', 'reasoning', 'reasoning_details'];
export const VENDOR_FIELDS = ['extra_content', 'thinking_blocks', 'cache_control'];
/** A client that appends OpenAI's reply to its history sends these back. */
export const ECHOED_FIELDS = ['refusal', 'annotations', 'parsed', 'parsed_arguments'];

/** Undefined if the history needs no change. */
export function fixHistory(body: Body, fixes: readonly Fix[]): Body | undefined {
  if (fixes.length === 0) return undefined;
  const given = body.objects('messages');
  const messages = fixes.reduce((history, fix) => fix(history), given);
  return isSame(messages, given) ? undefined : body.with({ messages });
}

type Change = (holder: JsonObject) => JsonObject;

/** Changes the objects in one of a holder's lists, and keeps the holder itself if all were kept. */
function revise(holder: JsonObject, field: string, change: Change): JsonObject {
  const items = holder[field];
  if (!Array.isArray(items)) return holder;
  const changed = items.map((item) => (isObject(item) ? change(item) : item));
  return isSame(changed, items) ? holder : { ...holder, [field]: changed };
}

const eachMessage =
  (change: Change): Fix =>
  (messages) =>
    messages.map(change);

export const developerAsSystem = eachMessage((message) =>
  message.role === 'developer' ? { ...message, role: 'system' } : message,
);

const isSystem = ({ role }: JsonObject) => role === 'system' || role === 'developer';

/** Joins all system messages into one, at the start. */
export const joinSystem: Fix = (messages) => {
  const system = messages.filter(isSystem);
  if (system.length === 0 || (system.length === 1 && system[0] === messages[0])) return messages;
  const content = system.map((message) => textOf(message.content)).join('\n\n');
  return [{ role: 'system', content }, ...messages.filter((message) => !isSystem(message))];
};

/** Kimi takes an empty string for a missing field, so the blank is a space. */
export const fillReasoning = eachMessage((message) =>
  message.role !== 'assistant' || stringOr(message.reasoning_content)
    ? message
    : { ...message, reasoning_content: stringOr(message.reasoning) || ' ' },
);

function idsThat(fit: RegExp): Fix {
  const fix = (holder: JsonObject, field: string) => {
    const id = holder[field];
    return typeof id === 'string' && !fit.test(id) ? { ...holder, [field]: portableId(id) } : holder;
  };
  return eachMessage((message) =>
    revise(fix(message, 'tool_call_id'), 'tool_calls', (call) => fix(call, 'id')),
  );
}

export const nineCharacterIds = idsThat(/^[a-zA-Z0-9]{9}$/);
export const shortIds = idsThat(/^.{0,40}$/s);

/** Takes fields off messages, their parts and their tool calls. */
export function without(names: readonly string[]): Fix {
  const fromPart: Change = (part) =>
    part.type === 'refusal' && names.includes('refusal')
      ? { type: 'text', text: part.refusal }
      : omit(part, names);
  const fromCall: Change = (call) => {
    const inner = isObject(call.function) ? omit(call.function, names) : call.function;
    return omit(inner === call.function ? call : { ...call, function: inner }, names);
  };
  return eachMessage((message) => {
    let rest = omit(message, names);
    // A refusal is what the assistant said in that turn, so it stays as its text.
    if (message.refusal && !rest.refusal && !rest.content)
      rest = { ...rest, content: String(message.refusal) };
    return revise(revise(rest, 'content', fromPart), 'tool_calls', fromCall);
  });
}

/** Removes the signatures that the proxy packed for vendors of other dialects. */
export const withoutPacked = eachMessage((message) => {
  const details = objectsIn(message.reasoning_details);
  const kept = details.filter(({ data }) => !isPacked(data));
  if (kept.length === details.length) return message;
  return kept.length > 0 ? { ...message, reasoning_details: kept } : omit(message, ['reasoning_details']);
});

/** Python's SDK sends every field of a reply back, set or not. */
export const withoutNulls = eachMessage((message) =>
  omit(
    message,
    Object.keys(message).filter((name) => message[name] === null && name !== 'content'),
  ),
);

export const signCalls = eachMessage((message) =>
  objectsIn(message.tool_calls).some(callSignature)
    ? message
    : revise(message, 'tool_calls', (call) => ({ ...call, ...signedCallFields(UNSIGNED) })),
);
