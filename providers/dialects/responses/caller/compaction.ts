// The two ways in which a client asks for its history to be compacted, and the plain request that does it on any model.
import {
  type Answer,
  type AnswerPart,
  type AnswerWriter,
  type Body,
  type Call,
  type JsonObject,
  objectOr,
  objectsIn,
  partsOf,
} from '../../../../src/core/index.js';
import { BYTES_WRITER } from '../../common/relay-writers.js';
import { inputOf, native, newId, typeOf } from '../items.js';
import { summaryItem } from '../summary-item.js';
import { usageOf } from './envelope.js';

const TRIGGER = 'compaction_trigger';
/** The user's messages that stay beside the summary may take this much JSON, about 4,000 tokens. */
const MAX_KEPT_CHARACTERS = 16_000;

const INSTRUCTION =
  'Stop here, and write a summary that will replace this whole conversation. Whoever carries the work on will see ' +
  'nothing else. Give what the user asked for, their constraints, what has been done and found, the decisions ' +
  'that were made, and what is left to do. Keep names, numbers, paths, commands and errors exactly. Call no tool, ' +
  'and reply with the summary alone.';

/** Codex asks by ending its history with a trigger, and the SDKs by a path of their own. */
export function asksForCompaction({ endpoint: { name, operation }, body }: Call): boolean {
  if (name !== 'responses') return false;
  if (operation) return operation === 'compact';
  return body.mayInclude(`"${TRIGGER}"`) && objectsIn(body.get('input')).at(-1)?.type === TRIGGER;
}

/** The history and its tools stay as they are, so that the provider's prompt cache still holds. */
export function summaryRequest(body: Body): Body {
  const history = inputOf(body).filter(({ type }) => type !== TRIGGER);
  const offersTools = body.hasItems('tools') || history.some(({ type }) => type === 'additional_tools');
  const { format, ...text } = objectOr(body.get('text'));
  return body.with({
    input: [...history, { role: 'user', content: INSTRUCTION }],
    tool_choice: offersTools ? 'none' : undefined,
    text: Object.keys(text).length > 0 ? text : undefined,
    max_output_tokens: undefined,
    background: undefined,
    store: false,
  });
}

export const summaryPart = (summary: string): AnswerPart => ({
  kind: 'opaque',
  native: native(summaryItem(summary)),
});

/** Writes the reply of `responses/compact`, whose `output` is the client's new history. */
export const compactedWriter = ({ body, startedAt }: Call): AnswerWriter => ({
  ...BYTES_WRITER,
  whole: ({ parts, usage }: Answer) =>
    JSON.stringify({
      id: newId('resp'),
      object: 'response.compaction',
      created_at: Math.floor(startedAt / 1000),
      output: [...keptItems(inputOf(body)), ...partsOf(parts, 'opaque').map((part) => part.native.value)],
      usage: usage && usageOf(usage),
    }),
});

/** Instructions and tools stay, since they are no part of what was said. So do the user's latest messages. */
function keptItems(history: readonly JsonObject[]): JsonObject[] {
  let room = MAX_KEPT_CHARACTERS;
  const isKept = (item: JsonObject) => {
    if (item.type === 'additional_tools' || item.type === 'configuration_update') return true;
    if (typeOf(item) !== 'message' || item.role === 'assistant') return false;
    if (item.role !== 'user') return true;
    room -= JSON.stringify(item).length;
    return room >= 0;
  };
  return history.toReversed().filter(isKept).reverse().map(inFull);
}

/** Clients read a reply's messages only in their long form, and Open Responses requires an id and a status. */
function inFull(item: JsonObject): JsonObject {
  if (typeOf(item) !== 'message') return item;
  const { content } = item;
  const parts = typeof content === 'string' ? [{ type: 'input_text', text: content }] : content;
  return { type: 'message', id: newId('msg'), status: 'completed', ...item, content: parts };
}
