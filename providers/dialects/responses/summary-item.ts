// A summary that the proxy made, as a compaction item. Clients keep their histories, so every later release must
// still read what follows this tag: the summary's UTF-8, in base64url.
import type { JsonObject } from '../../../src/core/index.js';
import { isCompaction, newId } from './items.js';

const TAG = 'understudy.summary.1.';
const HEADING = 'The conversation so far was replaced by this summary of it. Carry on from where it ends.';

export const summaryItem = (summary: string): JsonObject => ({
  id: newId('cmp'),
  type: 'compaction',
  encrypted_content: TAG + Buffer.from(summary).toString('base64url'),
});

/** What a model is told in place of the item. Undefined for any item that is not a summary of ours. */
export function summaryIn(item: JsonObject): string | undefined {
  const { encrypted_content: content } = item;
  if (!isCompaction(item) || typeof content !== 'string' || !content.startsWith(TAG)) return undefined;
  return `${HEADING}\n\n${Buffer.from(content.slice(TAG.length), 'base64url').toString()}`;
}
