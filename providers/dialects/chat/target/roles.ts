// Fixes to which messages a history has, and in what order.
import { type JsonObject, objectsIn } from '../../../../src/core/index.js';
import { NOTHING_SAID } from '../../common/conversation.js';
import { NO_RESULT_TEXT, OpenCalls, strayResultHeading } from '../../common/open-calls.js';
import { GO_ON } from '../../common/refusals.js';
import { textOf } from '../fields.js';
import type { Fix } from './history.js';

const ACKNOWLEDGED = { role: 'assistant', content: 'Done.' };

const isSystem = ({ role }: JsonObject) => role === 'system' || role === 'developer';
const hasCalls = (message: JsonObject) => objectsIn(message.tool_calls).length > 0;

const isEmpty = ({ content }: JsonObject) =>
  textOf(content).trim() === '' && objectsIn(content).every(({ type }) => type === 'text');

function joinContent(...contents: unknown[]): unknown {
  const said = contents.filter(Boolean);
  if (said.every((content) => typeof content === 'string')) return said.join('\n\n');
  return said.flatMap((text) => (Array.isArray(text) ? text : { type: 'text', text }));
}

/** Joins all system messages into one, at the start. */
export const joinSystem: Fix = (messages) => {
  const system = messages.filter(isSystem);
  if (system.length === 0 || (system.length === 1 && system[0] === messages[0])) return messages;
  const content = system.map((message) => textOf(message.content)).join('\n\n');
  return [{ role: 'system', content }, ...messages.filter((message) => !isSystem(message))];
};

/** Makes system messages the user's, for a model that has no system role. */
export const systemAsUser: Fix = (messages) =>
  messages.some(isSystem)
    ? mergeNeighbours(messages.map((message) => (isSystem(message) ? { ...message, role: 'user' } : message)))
    : messages;

const mergeNeighbours: Fix = (messages) => {
  const merged: JsonObject[] = [];
  for (const message of messages) {
    const last = merged.at(-1);
    if (!last || last.role !== message.role || last.role === 'tool' || hasCalls(last)) merged.push(message);
    else merged[merged.length - 1] = { ...message, content: joinContent(last.content, message.content) };
  }
  return merged;
};

/** The assistant has a turn between a tool's result and the user's next words. */
export const answerResults: Fix = (messages) =>
  messages.flatMap<JsonObject>((message, at) =>
    message.role === 'user' && messages[at - 1]?.role === 'tool' ? [ACKNOWLEDGED, message] : message,
  );

/** After any system message the user speaks first, and no one speaks twice running. */
export const alternate: Fix = (messages) => {
  const turns = [...answerResults(mergeNeighbours(joinSystem(messages)))];
  const first = turns[0] && isSystem(turns[0]) ? 1 : 0;
  if (turns[first]?.role !== 'user') turns.splice(first, 0, { role: 'user', content: NOTHING_SAID });
  return turns;
};

export const endWithUser: Fix = (messages) =>
  messages.at(-1)?.role === 'assistant' ? [...messages, { role: 'user', content: GO_ON }] : messages;

/** An empty turn is left out, unless the model is to answer it. */
export const withoutEmptyTurns: Fix = (messages) =>
  messages.flatMap<JsonObject>((message, at) => {
    if (!isEmpty(message) || message.function_call || message.audio) return message;
    if (hasCalls(message)) return message.content === null ? message : { ...message, content: null };
    const awaitsAnswer = message.role === 'user' && messages[at + 1]?.role !== 'user';
    return awaitsAnswer || message.role === 'tool' ? { ...message, content: NOTHING_SAID } : [];
  });

/** Each call is followed at once by its result. A result with no call becomes the user's words. */
export const pairCalls: Fix = (messages) => {
  const paired: JsonObject[] = [];
  const open = new OpenCalls<JsonObject>();
  let postponed: JsonObject[] = [];
  const settle = () => {
    for (const { id } of open.close())
      paired.push({ role: 'tool', tool_call_id: id, content: NO_RESULT_TEXT });
    for (const message of postponed) paired.push(message);
    postponed = [];
  };
  for (const message of messages) {
    const { role, tool_call_id: id, content } = message;
    if (role === 'assistant') {
      settle();
      for (const call of objectsIn(message.tool_calls)) open.add(call.id, call);
      paired.push(message);
    } else if (role !== 'tool') {
      postponed.push(message);
    } else if (open.answer(id)) {
      paired.push(message);
    } else {
      postponed.push({ role: 'user', content: joinContent(strayResultHeading(id), content) });
    }
  }
  settle();
  return paired;
};
