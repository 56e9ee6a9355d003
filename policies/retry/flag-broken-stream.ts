import type { Recovery } from '../../src/core/index.js';

/** Once the caller has part of an answer, a retry would start another on top of it. */
export const flagBrokenStream: Recovery = {
  onFailure({ sentToClient }, { committedAt, target }, { reason, message }) {
    if (!sentToClient || committedAt === undefined) return undefined;
    const status = reason === 'timeout' ? 504 : 502;
    const told = `The answer is incomplete: ${target.id} broke off (${reason}): ${message}`;
    return { kind: 'give-up', error: { status, code: reason, message: told } };
  },
};
