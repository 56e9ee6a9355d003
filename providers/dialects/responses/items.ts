// The items that a history and a reply are made of, as both the caller's side and the target's read them.
import { randomBytes } from 'node:crypto';
import { type Body, digest, type JsonObject, type Native, objectsIn } from '../../../src/core/index.js';

/** Marks every id that the proxy invents, so that it can be removed before a vendor sees it. */
export const OUR_MARK = 'understudy';
const OUR_ID = new RegExp(`^[a-z]+_${OUR_MARK}`);

export const newId = (prefix: string): string => `${prefix}_${OUR_MARK}${randomBytes(12).toString('hex')}`;
export const isOurId = (id: unknown): boolean => typeof id === 'string' && OUR_ID.test(id);

export const native = (value: JsonObject): Native => ({ dialect: 'responses', value });
export const nativeIn = (holder: { native?: Native }): JsonObject | undefined =>
  holder.native?.dialect === 'responses' ? holder.native.value : undefined;

export const stringOr = <T>(value: unknown, otherwise: T): string | T =>
  typeof value === 'string' ? value : otherwise;

/** Messages and references may leave their type out. */
export const typeOf = ({ type, role }: JsonObject): string =>
  stringOr(type, role === undefined ? 'item_reference' : 'message');

export const isReasoning = (item: JsonObject): boolean =>
  item.type === 'reasoning' || (typeOf(item) === 'item_reference' && stringOr(item.id, '').startsWith('rs_'));

export const isCompaction = ({ type }: JsonObject): boolean =>
  type === 'compaction' || type === 'compaction_summary';

export function inputOf(body: Body): readonly JsonObject[] {
  const input = body.get('input');
  if (typeof input === 'string') return [{ role: 'user', content: input }];
  return input === undefined || input === null ? [] : body.objects('input');
}

/** Whether the history has an item of this type. It is parsed only if it may have. */
export const hasItem = (body: Body, type: string): boolean =>
  body.mayInclude(`"${type}"`) && objectsIn(body.get('input')).some((item) => item.type === type);

/** A provider completes such an item, as it does a summary of reasoning or a search, from its own copy. */
export const isLookedUp = ({
  content,
  call_id: callId,
  encrypted_content: sealed,
  role,
}: JsonObject): boolean => !sealed && !callId && !role && objectsIn(content).length === 0;

export const PARAGRAPH = '\n\n';

/** A reasoning item's own words where it has them, and otherwise its summary. */
export function thoughtsIn({ content, summary }: JsonObject): string {
  const join = (parts: unknown) => objectsIn(parts).map(({ text }) => stringOr(text, ''));
  return join(content).join(PARAGRAPH) || join(summary).join(PARAGRAPH);
}

// The names under which the proxy remembers which key made a response, an item or encrypted content.
export const responseName = (id: string): string => `response ${id}`;
export const itemName = (id: string): string => `item ${id}`;
export const sealedName = (content: string): string => `sealed ${digest(content).slice(0, 32)}`;

/** The name under which the proxy remembers that a server did not store a response that it was asked to store. */
export const unstoredName = (id: string): string => `unstored ${id}`;
