// Fixes a history that holds items from another vendor or account.
import {
  BadRequest,
  type Body,
  isSame,
  type JsonObject,
  type ModelProfile,
  objectsIn,
  type UpstreamRequest,
} from '../../../../src/core/index.js';
import { quoted } from '../../common/checks.js';
import { portableId } from '../../common/names.js';
import { isOpenAiModel } from '../../common/openai.js';
import { isPacked } from '../../common/signatures.js';
import { isCompaction, isOurId, isReasoning, OUR_MARK, typeOf, unstoredName } from '../items.js';
import { summaryIn } from '../summary-item.js';

const MAX_CALL_ID = 64;

/** Gives an item as it should be, or undefined to drop it. */
type Fix = (item: JsonObject) => JsonObject | undefined;

/** Undefined if no item needs any of the fixes. */
export function fixItems(body: Body, ...fixes: Fix[]): Body | undefined {
  const given = body.get('input');
  if (!Array.isArray(given)) return undefined;
  const items = objectsIn(given);
  const input = items.flatMap(
    (item) => fixes.reduce<JsonObject | undefined>((last, fix) => last && fix(last), item) ?? [],
  );
  return isSame(input, items) ? undefined : body.with({ input });
}

/** Removes an item's id, unless the item has no content of its own and only refers to a stored one. */
export const withoutId: Fix = (item) => {
  const { id, ...rest } = item;
  const standsAlone =
    typeOf(item) === 'message' || item.call_id || (item.encrypted_content && !isCompaction(item));
  return id !== undefined && standsAlone ? rest : item;
};

export const withoutReasoning: Fix = (item) => (isReasoning(item) ? undefined : item);

export const withoutUnsealedReasoning: Fix = (item) =>
  item.encrypted_content ? item : withoutReasoning(item);

/** OpenAI returns only summaries of its reasoning, and refuses a reasoning item that holds the full text. */
export const withoutPlainReasoning: Fix = (item) =>
  objectsIn(item.content).length > 0 ? withoutReasoning(item) : item;

export const withShortCallId: Fix = (item) =>
  typeof item.call_id === 'string' && item.call_id.length > MAX_CALL_ID
    ? { ...item, call_id: `call_${portableId(item.call_id)}` }
    : item;

/** No vendor knows an id that the proxy invented, and a vendor's "not found" would not say what to do. */
function lost(id: unknown): never {
  throw new BadRequest(
    `${quoted(id)} is not stored. Set "store" on the route, for as long as a conversation lasts, or send the whole history.`,
  );
}

/** A server that stores nothing may ignore `previous_response_id`, and answer without the history. */
export function requireStored({ body, sessionData }: UpstreamRequest): void {
  const id = body.get('previous_response_id');
  if (typeof id === 'string' && (isOurId(id) || sessionData.get(unstoredName(id)))) lost(id);
}

const withoutOurs: Fix = (item) => {
  const summary = summaryIn(item);
  if (summary) return { role: 'user', content: summary };
  if (isReasoning(item)) return isOurId(item.id) || isPacked(item.encrypted_content) ? undefined : item;
  if (!isOurId(item.id)) return item;
  return typeOf(item) === 'item_reference' ? lost(item.id) : withoutId(item);
};

/** The history is parsed only if its bytes show one of the proxy's ids, or another vendor's reasoning. */
export function fixHistory(body: Body, model: ModelProfile): Body {
  if (!body.hasItems('input')) return body;
  const mayBeForeign = isOpenAiModel(model) && body.mayInclude('"reasoning_text"');
  if (!mayBeForeign && !body.mayInclude(OUR_MARK)) return body;
  return (
    fixItems(body, withoutOurs, withShortCallId, ...(mayBeForeign ? [withoutPlainReasoning] : [])) ?? body
  );
}
