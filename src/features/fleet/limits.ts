import type { LimitVerdict, RateLimits, Reservation, SharedLimit } from '../../state/limiter.js';
import { type RedisClient, script } from './client.js';
import { Deadline } from './deadline.js';
import type { Keys } from './format.js';
import { RELEASE, RENEW, RESERVE, type ReserveReply } from './limit-scripts.js';
import type { Membership } from './membership.js';
import type { RedisStatus } from './status.js';

const MAX_WAIT_MS = 100;
// Redis counts in integers, and a caller or a provider may name any number.
const MAX_TOKENS = 1e12;

const whole = (tokens: number) => Math.min(Math.ceil(tokens), MAX_TOKENS);

function verdictOf([lacks, waitMs, , requests, tokens]: ReserveReply): LimitVerdict {
  return { lacks: lacks || undefined, waitMs, used: { requests, tokens } };
}

/**
 * Counts limited calls in Redis, with one script call for each, and a second that nothing waits for when it
 * ends. Redis never learns of the requests and tokens that it missed, but slots are put back by the renewal.
 */
export class RedisLimits {
  private readonly deadline: Deadline;
  private readonly scripts;
  /** The ids of the calls that hold a slot, by their limit's keys. Only a provider's limit has slots. */
  private readonly slots = new Map<string[], Set<string>>();
  private serial = 0;

  constructor(
    redis: RedisClient,
    private readonly keys: Keys,
    private readonly membership: Membership,
    status: RedisStatus,
  ) {
    this.deadline = new Deadline(redis, status, MAX_WAIT_MS, "a limit fell back to this replica's share");
    this.scripts = {
      reserve: script<ReserveReply>(redis, 'reserve', RESERVE),
      release: script(redis, 'release', RELEASE),
      renew: script(redis, 'renew', RENEW),
    };
  }

  named(name: string): SharedLimit {
    const { deadline, membership } = this;
    const keys = this.keys.limit(name);
    return {
      get isAnswering() {
        return deadline.isAnswering;
      },
      get replicas() {
        return membership.lastSize;
      },
      reserve: (limits, tokens, fitsShare) => this.reserve(keys, limits, whole(tokens), fitsShare),
      check: async (limits, tokens) => {
        const reply = await deadline.race(this.ask(keys, limits, whole(tokens), ''));
        return reply ? verdictOf(reply) : {};
      },
    };
  }

  /** Call it several times within a lease. */
  renew(): void {
    if (!this.deadline.isAnswering) return;
    for (const [keys, calls] of this.slots)
      if (calls.size > 0) this.scripts.renew(keys, [...calls]).catch(this.deadline.failed);
  }

  private reserve(keys: string[], limits: RateLimits, tokens: number, fitsShare: boolean) {
    const { deadline } = this;
    const call = `${this.membership.id} ${++this.serial}`;
    const slots = limits.maxConcurrent === undefined ? undefined : (this.slots.get(keys) ?? new Set());
    if (slots) this.slots.set(keys, slots);
    /** The second in which Redis counted it, if it has. */
    let countedIn = 0;
    const giveBack = (requestsChange: number, tokensChange: number) => {
      if (!slots && !(countedIn && (requestsChange || tokensChange))) return;
      if (!countedIn && !deadline.isAnswering) return;
      this.scripts.release(keys, [call, countedIn, requestsChange, tokensChange]).catch(deadline.failed);
    };
    // A reply that comes too late to be used may still have taken something.
    let onLateGrant: (() => void) | undefined;
    const end = (requestsChange: number, usedTokens: number) => {
      slots?.delete(call);
      onLateGrant = () => giveBack(requestsChange, limits.tpm ? whole(usedTokens) - tokens : 0);
      onLateGrant();
    };
    const hold = (): Reservation => {
      slots?.add(call);
      return { release: (usedTokens) => end(0, usedTokens) };
    };
    if (!deadline.isAnswering) return hold();

    const asked = this.ask(keys, limits, tokens, call).then((reply) => {
      const [lacks, , second] = reply;
      if (!lacks) {
        countedIn = second;
        onLateGrant?.();
      }
      return verdictOf(reply);
    });
    return deadline.race(asked).then((verdict): LimitVerdict => {
      if (verdict) return verdict.lacks ? verdict : { ...verdict, reservation: hold() };
      if (fitsShare) return { reservation: hold() };
      end(-1, 0);
      return { lacks: 'share' };
    });
  }

  private ask(
    keys: string[],
    { rpm = 0, tpm = 0, maxConcurrent = 0 }: RateLimits,
    tokens: number,
    call: string,
  ) {
    return this.scripts.reserve(keys, [rpm, tpm, maxConcurrent, tokens, this.membership.id, call]);
  }
}
