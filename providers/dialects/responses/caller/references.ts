import { type Body, type JsonObject, objectsIn, type Reference } from '../../../../src/core/index.js';
import { isPacked } from '../../common/signatures.js';
import { isCompaction, isOurId, isReasoning, itemName, responseName, sealedName, typeOf } from '../items.js';
import { summaryIn } from '../summary-item.js';

const HINT = '(set "store" on the route to keep what it refers to)';

export const NEEDS = {
  response: `a previous_response_id ${HINT}`,
  item: `an item_reference ${HINT}`,
  compaction: 'a sealed compaction, which only its maker can read',
};

export const mayNeedMaker = (body: Body): boolean =>
  body.has('previous_response_id') || body.mayInclude('"item_reference"') || body.mayInclude('compaction');

/** The things in a request that earlier replies made, the latest first. */
export function references(body: Body): Reference[] {
  const mayRefer =
    body.hasItems('input') && (body.mayInclude('"id"') || body.mayInclude('"encrypted_content"'));
  const found = mayRefer ? objectsIn(body.get('input')).flatMap(referenceIn).reverse() : [];
  const previous = body.get('previous_response_id');
  return typeof previous === 'string'
    ? [{ name: responseName(previous), needs: NEEDS.response }, ...found]
    : found;
}

function referenceIn(item: JsonObject): Reference | [] {
  const { id, role, encrypted_content: sealed } = item;
  if (summaryIn(item)) return [];
  if (typeof sealed === 'string' && !isPacked(sealed))
    return { name: sealedName(sealed), ...(isCompaction(item) && { needs: NEEDS.compaction }) };
  if (typeof id !== 'string') return [];
  if (typeOf(item) === 'item_reference' && !isReasoning(item))
    return { name: itemName(id), needs: NEEDS.item };
  return isOurId(id) || (role !== undefined && role !== 'assistant') ? [] : { name: itemName(id) };
}
