import { type Attempt, type Failure, isMisfit, isMistake } from '../../core/index.js';
import { SlidingCount } from '../../state/sliding-count.js';
import { mayQuote } from './quotes.js';
import { clipped } from './text.js';

const MAX_MESSAGE = 240;
// Searching a request costs time that an outage can least spare.
const SEARCHED_BYTES_A_SECOND = 256 * 1024;
const MIN_CHARGE = 2048;
const FORGOTTEN_BYTES = '{}'.length;

/** Decides which failures' messages an operator may read. */
export class Screen {
  private readonly searched = new SlidingCount(1);

  /** Must be asked as the attempt ends, because a stream that commits later forgets the request. */
  messageOf({ body }: Attempt, { reason, status, message }: Failure, now: number): string | null {
    if (isMistake(reason) || isMisfit(reason)) return null;
    const shown = withoutMaskedKeys(clipped(message, MAX_MESSAGE));
    const isOurOwn = status === undefined;
    if (isOurOwn) return shown;

    const request = body.bytes();
    const charge = Math.max(MIN_CHARGE, request.length);
    const isAffordable = this.searched.total(now) + charge <= SEARCHED_BYTES_A_SECOND;
    if (request.length <= FORGOTTEN_BYTES || !isAffordable) return null;
    this.searched.add(charge, now);
    return mayQuote(shown, request.toString()) ? null : shown;
  }
}

/** Whole keys are gone already, but a provider may show one's ends, as in `sk-ab***yz`. */
const withoutMaskedKeys = (text: string) =>
  text.replace(/\S+/g, (word) => (word.includes('***') ? '[redacted]' : word));
