/**
 * One set of limits in Redis. A rate-limiting library would take a call for each limit, count refused calls,
 * and know nothing of slots that must come back when their holder dies.
 *
 * KEYS, for every script: scratch; the requests and the tokens, each a hash of amounts by second, with their
 * `total` and the second it is counted `from`; the slots, a sorted set by expiry; and the line for a slot,
 * a hash by replica of "since until".
 */
import { METER_SECONDS } from '../../state/meter.js';
import { LUA_NOW } from './client.js';
import { LEASE_MS } from './format.js';

// A replica asks several times in this long while it has a queue.
const PLACE_KEPT_MS = 250;

export type ReserveReply = [
  lacks: '' | 'rpm' | 'tpm' | 'maxConcurrent',
  waitMs: number,
  second: number,
  requests: number,
  tokens: number,
];

/** Takes from every limit, or from none. ARGV: rpm, tpm, slots (each 0 for no limit), tokens, replica, and the call's id, or '' only to check. */
export const RESERVE = `${LUA_NOW}
local rpm, tpm, maxSlots, tokens = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3]), tonumber(ARGV[4])
local slots, line, replica, call = KEYS[4], KEYS[5], ARGV[5], ARGV[6]
local second = math.floor(now / 1000)

-- Returns what is used, and how long until the amount fits.
local function measure(meter, amount, limit)
  local stored = redis.call('HMGET', meter, 'total', 'from')
  if limit == 0 or not stored[1] then return 0, 0 end
  local total, from = tonumber(stored[1]), tonumber(stored[2])
  -- Redis's clock may have been set back.
  second = math.max(second, from)
  local first = second - ${METER_SECONDS - 1}
  if from < first then
    for lapsed = from, first - 1 do
      total = total - (redis.call('HGET', meter, lapsed) or 0)
      redis.call('HDEL', meter, lapsed)
    end
    from = first
    redis.call('HSET', meter, 'total', total, 'from', from)
  end
  local excess = total + math.min(amount, limit) - limit
  if excess <= 0 then return total, 0 end
  for oldest = from, second do
    excess = excess - (redis.call('HGET', meter, oldest) or 0)
    if excess <= 0 then return total, (oldest + ${METER_SECONDS}) * 1000 - now end
  end
  return total, ${METER_SECONDS * 1000}
end

local function take(meter, amount, limit)
  if limit == 0 then return 0 end
  redis.call('HSETNX', meter, 'from', second)
  redis.call('HINCRBY', meter, second, amount)
  redis.call('EXPIRE', meter, ${METER_SECONDS})
  return redis.call('HINCRBY', meter, 'total', amount)
end

-- A free slot goes to the replica that has waited longest, or a busy one would keep its slots for ever.
local function hasSlot()
  local since = tonumber(string.match(redis.call('HGET', line, replica) or '', '^%d+')) or now
  local places, ahead = redis.call('HGETALL', line), 0
  for at = 1, #places, 2 do
    local theirs, keptUntil = string.match(places[at + 1], '(%d+) (%d+)')
    if tonumber(keptUntil) < now then redis.call('HDEL', line, places[at])
    elseif tonumber(theirs) < since then ahead = ahead + 1 end
  end
  if call == '' then
    redis.call('HSET', line, replica, string.format('%.0f %.0f', since, now + ${PLACE_KEPT_MS}))
    redis.call('PEXPIRE', line, ${PLACE_KEPT_MS})
  end
  redis.call('ZREMRANGEBYSCORE', slots, 0, now)
  return redis.call('ZCARD', slots) + ahead < maxSlots
end

local usedRequests, requestsWait = measure(KEYS[2], 1, rpm)
local usedTokens, tokensWait = measure(KEYS[3], tokens, tpm)
local lacks = requestsWait > 0 and 'rpm' or tokensWait > 0 and 'tpm'
  or maxSlots > 0 and not hasSlot() and 'maxConcurrent' or ''
if lacks == '' and call ~= '' then
  usedRequests, usedTokens = take(KEYS[2], 1, rpm), take(KEYS[3], tokens, tpm)
  if maxSlots > 0 then
    redis.call('HDEL', line, replica)
    redis.call('ZADD', slots, now + ${LEASE_MS}, call)
    redis.call('PEXPIRE', slots, ${LEASE_MS})
  end
end
return { lacks, math.max(requestsWait, tokensWait), second, usedRequests, usedTokens }
`;

/** Frees a slot, and corrects what was counted. ARGV: the call's id, the second it was counted in, and the changes to requests and tokens. */
export const RELEASE = `
redis.call('ZREM', KEYS[4], ARGV[1])
for at = 2, 3 do
  if redis.call('HEXISTS', KEYS[at], ARGV[2]) == 1 then
    redis.call('HINCRBY', KEYS[at], ARGV[2], ARGV[at + 1])
    redis.call('HINCRBY', KEYS[at], 'total', ARGV[at + 1])
  end
end
`;

/** Extends the leases on slots, and puts back any that Redis has lost or never heard of. ARGV: the running calls' ids. */
export const RENEW = `${LUA_NOW}
for _, call in ipairs(ARGV) do redis.call('ZADD', KEYS[4], now + ${LEASE_MS}, call) end
redis.call('PEXPIRE', KEYS[4], ${LEASE_MS})
`;
