// Mends a history that another vendor or account has had a hand in.
import { BadRequest, type Body, type JsonObject, type ModelProfile } from '../../../../src/core/index.js';
import { quoted } from '../../common/checks.js';
import { portableId } from '../../common/names.js';
import { isOpenAiModel } from '../../common/openai.js';
import { isPacked } from '../../common/signatures.js';
import { isCompaction, isOurId, isReasoning, OUR_MARK, objectsIn, typeOf } from '../items.js';

const MAX_CALL_ID = 64;

/** Gives an item as it should be, or undefined to drop it. */
type Mend = (item: JsonObject) => JsonObject | undefined;

/** Undefined if no item needs any of the mends. */
export function mendItems(body: Body, ...mends: Mend[]): Body | undefined {
  const given = body.get('input');
  if (!Array.isArray(given)) return undefined;
  const items = objectsIn(given);
  const input = items.flatMap(
    (item) => mends.reduce<JsonObject | undefined>((last, mend) => last && mend(last), item) ?? [],
  );
  const isSame = input.length === items.length && input.every((item, at) => item === items[at]);
  return isSame ? undefined : body.with({ input });
}

/** Items that are nothing without their id keep it. */
export const withoutId: Mend = (item) => {
  const { id, ...rest } = item;
  const standsAlone =
    typeOf(item) === 'message' || item.call_id || (item.encrypted_content && !isCompaction(item));
  return id !== undefined && standsAlone ? rest : item;
};

export const withoutReasoning: Mend = (item) => (isReasoning(item) ? undefined : item);

export const withoutUnsealedReasoning: Mend = (item) =>
  item.encrypted_content ? item : withoutReasoning(item);

/** OpenAI never shows its reasoning's own words, and takes none back. */
export const withoutPlainReasoning: Mend = (item) =>
  objectsIn(item.content).length > 0 ? withoutReasoning(item) : item;

export const withShortCallId: Mend = (item) =>
  typeof item.call_id === 'string' && item.call_id.length > MAX_CALL_ID
    ? { ...item, call_id: `call_${portableId(item.call_id)}` }
    : item;

/** No vendor has what we named, and its "not found" would not say what to do. */
function lost(id: unknown): never {
  throw new BadRequest(
    `${quoted(id)} is not stored. Set "store" on the route, for as long as a conversation lasts, or send the whole history.`,
  );
}

const withoutOurs: Mend = (item) => {
  if (isReasoning(item)) return isOurId(item.id) || isPacked(item.encrypted_content) ? undefined : item;
  if (!isOurId(item.id)) return item;
  return typeOf(item) === 'item_reference' ? lost(item.id) : withoutId(item);
};

/** The body itself, unparsed, unless its bytes show a sign of trouble. */
export function mendHistory(body: Body, model: ModelProfile): Body {
  if (isOurId(body.get('previous_response_id'))) lost(body.get('previous_response_id'));
  if (!body.hasItems('input')) return body;
  const mayBeForeign = isOpenAiModel(model) && body.mayInclude('"reasoning_text"');
  if (!mayBeForeign && !body.mayInclude(OUR_MARK)) return body;
  return (
    mendItems(body, withoutOurs, withShortCallId, ...(mayBeForeign ? [withoutPlainReasoning] : [])) ?? body
  );
}
