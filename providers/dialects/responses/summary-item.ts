// A summary that the proxy made, as a compaction item. Clients keep their histories, so every later release must
// still read what follows this tag: the summary's UTF-8, in base64url.
import type { JsonObject } from '../../../src/core/index.js';
import { isCompaction, newId } from './items.js';

const TAG = 'understudy.summary.1.';
const HEADING = 'The conversation so far was replaced by this summary of it. Carry on from where it ends.';

export const packSummary = (summary: string): string => TAG + Buffer.from(summary).toString('base64url');

/** Undefined for a value that is not a summary of ours. */
export function unpackSummary(content: unknown): string | undefined {
  if (typeof content !== 'string' || !content.startsWith(TAG)) return undefined;
  return Buffer.from(content.slice(TAG.length), 'base64url').toString();
}

export const summaryItem = (summary: string): JsonObject => ({
  id: newId('cmp'),
  type: 'compaction',
  encrypted_content: packSummary(summary),
});

/** What a model is told in place of the item. Undefined for any item that is not a summary of ours. */
export function summaryIn(item: JsonObject): string | undefined {
  const summary = isCompaction(item) ? unpackSummary(item.encrypted_content) : undefined;
  return summary === undefined ? undefined : `${HEADING}\n\n${summary}`;
}
