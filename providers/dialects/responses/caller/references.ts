import { type Body, type JsonObject, objectsIn, type Reference } from '../../../../src/core/index.js';
import { isPacked } from '../../common/signatures.js';
import {
  isCompaction,
  isLookedUp,
  isOurId,
  isReasoning,
  itemName,
  responseName,
  sealedName,
  typeOf,
} from '../items.js';
import { summaryIn } from '../summary-item.js';

const HINT = '(set "store" on the route to keep what it refers to)';

export const NEEDS = {
  response: `a previous_response_id ${HINT}`,
  item: `an item_reference ${HINT}`,
  compaction: 'a sealed compaction, which only its maker can read',
};

export const mayNeedMaker = (body: Body): boolean =>
  body.has('previous_response_id') || body.mayInclude('"item_reference"') || body.mayInclude('compaction');

export const mayLookUp = (body: Body): boolean =>
  body.unambiguous('previous_response_id') != null || body.mayInclude('"id"');

/** The things in a request that earlier replies made, the latest first. */
export function references(body: Body): Reference[] {
  const mayRefer = body.mayInclude('"id"') || body.mayInclude('"encrypted_content"');
  const found = mayRefer ? objectsIn(body.unambiguous('input')).flatMap(referenceIn).reverse() : [];
  const previous = body.unambiguous('previous_response_id');
  return typeof previous === 'string'
    ? [{ name: responseName(previous), needs: NEEDS.response }, ...found]
    : found;
}

function referenceIn(item: JsonObject): Reference | [] {
  const { id, role, encrypted_content: sealed } = item;
  if (typeof id === 'string' && isBare(item)) {
    if (!isReasoning(item)) return { name: itemName(id), needs: NEEDS.item };
    return isOurId(id) ? [] : { name: itemName(id), ifUnknown: 'refuse' };
  }
  if (summaryIn(item)) return [];
  if (typeof sealed === 'string' && sealed !== '' && !isPacked(sealed))
    return {
      name: sealedName(sealed),
      ifUnknown: 'pass',
      ...(isCompaction(item) && { needs: NEEDS.compaction }),
    };
  if (typeof id !== 'string' || isOurId(id)) return [];
  if (isLookedUp(item)) return { name: itemName(id), ifUnknown: 'leave-out' };
  return role !== undefined && role !== 'assistant' ? [] : { name: itemName(id) };
}

/** The item is nothing but an id, for the provider to fill in. */
const isBare = (item: JsonObject): boolean =>
  typeOf(item) === 'item_reference' ||
  Object.entries(item).every(
    ([name, value]) => value === null || name === 'id' || name === 'type' || name === 'status',
  );
