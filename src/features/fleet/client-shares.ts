import { setTimeout as sleep } from 'node:timers/promises';
import type { Call, Report } from '../../core/index.js';
import type { Serve, Sink } from '../../engine/sink.js';
import type { Share } from './share.js';

const RECHECK_MS = 5;
// Longer than it takes to find that Redis is frozen, after which no share is needed.
const MAX_RECHECKS = 150;

/**
 * A client over its `rpm` is refused, not queued. So when a burst uses up this replica's share and the
 * client still has room, its calls wait here for the next share. `shares` is by client name.
 */
export function waitForShare(shares: ReadonlyMap<string, Share>, next: Serve): Serve {
  async function serveLater(share: Share, call: Call, sink: Sink): Promise<Report> {
    for (let tries = 0; tries < MAX_RECHECKS && share.isShort(call.startedAt); tries++)
      await sleep(RECHECK_MS);
    return next(call, sink);
  }
  return (call, sink) => {
    const share = shares.get(call.client.name);
    return share?.isShort(call.startedAt) ? serveLater(share, call, sink) : next(call, sink);
  };
}
