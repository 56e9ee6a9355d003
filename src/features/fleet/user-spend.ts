import { digest } from '../../core/index.js';
import type { DailySpend, SharedUserSpend, UserNews } from '../../state/coordinator.js';
import { type RedisClient, script } from './client.js';
import { Deadline } from './deadline.js';
import type { Keys } from './format.js';
import type { Membership } from './membership.js';
import type { RedisStatus } from './status.js';

const MAX_WAIT_MS = 100;

/**
 * KEYS[1] is an end user's hash. Its field "DAY LEDGER" holds dollars spent, and "running REPLICA" holds "DOLLARS UNTIL".
 * ARGV: the first day to keep, the hash's life, the time now; this replica's running field and its value, or '';
 * a field to add to, or '', and the amount; then pairs of a field and the least that it must hold.
 * Returns the fields that have not lapsed, each followed by its value.
 */
const UPDATE = `
local user, firstDay, now = KEYS[1], tonumber(ARGV[1]), tonumber(ARGV[3])
if ARGV[5] == '' then redis.call('HDEL', user, ARGV[4]) else redis.call('HSET', user, ARGV[4], ARGV[5]) end
if ARGV[6] ~= '' then redis.call('HINCRBYFLOAT', user, ARGV[6], ARGV[7]) end
for at = 8, #ARGV, 2 do
  if tonumber(redis.call('HGET', user, ARGV[at]) or 0) < tonumber(ARGV[at + 1]) then
    redis.call('HSET', user, ARGV[at], ARGV[at + 1])
  end
end
local all, kept = redis.call('HGETALL', user), {}
for at = 1, #all, 2 do
  local day, keptUntil = string.match(all[at], '^%d+'), string.match(all[at + 1], ' (%d+)')
  if (day and tonumber(day) < firstDay) or (keptUntil and tonumber(keptUntil) < now) then
    redis.call('HDEL', user, all[at])
  else
    kept[#kept + 1] = all[at]
    kept[#kept + 1] = all[at + 1]
  end
end
redis.call('PEXPIRE', user, ARGV[2])
return kept`;

/** Keeps each end user's spend under a key of its own, so that no replica has to hold every user. */
export class RedisUserSpend implements SharedUserSpend {
  private readonly deadline: Deadline;
  private readonly update;
  private missed = 0;

  constructor(
    private readonly redis: RedisClient,
    private readonly keys: Keys,
    private readonly membership: Membership,
    private readonly status: RedisStatus,
  ) {
    this.deadline = new Deadline(redis, status, MAX_WAIT_MS, "an end user's spend was not shared in time");
    this.update = script<string[]>(redis, 'updateUserSpend', UPDATE);
  }

  get gaps(): number {
    return this.missed + this.status.losses;
  }

  async tell(news: UserNews): Promise<boolean> {
    const isTold = this.redis.status === 'ready' && (await this.send(news).catch(this.deadline.failed));
    if (!isTold) this.missed++;
    return Boolean(isTold);
  }

  async ask(news: UserNews) {
    const reply = this.deadline.isAnswering && (await this.deadline.race(this.send(news)));
    if (!reply) return undefined;
    const spent: DailySpend = new Map();
    let runningElsewhere = 0;
    for (let at = 0; at < reply.length; at += 2) {
      const [day, owner = ''] = (reply[at] as string).split(' ');
      const usd = Number.parseFloat(reply[at + 1] as string);
      if (day !== 'running') spent.set(Number(day), (spent.get(Number(day)) ?? 0) + usd);
      else if (this.membership.peers.has(owner)) runningElsewhere += usd;
    }
    return { spent, runningElsewhere };
  }

  private send({ user, ledger, recorded, charge, running, kept }: UserNews): Promise<string[]> {
    const { id: replica, clock, offset } = this.membership;
    const now = clock() + offset;
    return this.update(
      [this.keys.user(digest(user))],
      [
        ...[kept.firstDay, Math.ceil(kept.lifeMs), now],
        ...[`running ${replica}`, running.usd > 0 ? `${running.usd} ${Math.ceil(now + running.forMs)}` : ''],
        ...(charge ? [`${charge.day} ${ledger}`, charge.usd] : ['', 0]),
        ...[...(recorded ?? [])].flatMap(([day, usd]) => [`${day} ${ledger}`, usd]),
      ],
    );
  }
}
