import { LUA_NOW } from './client.js';
import { LEASE_MS } from './format.js';

/** The most that one sync moves to or from one collection. */
export const MAX_PAGE = { entries: 500, bytes: 512 * 2 ** 10 };

const HEARTBEAT_KEPT_MS = 60_000;
const ENTRY_OVERHEAD_BYTES = 200;

/**
 * One sync, in one atomic step: records the replica's heartbeat, and for each collection reads what is new and writes.
 *
 * KEYS: scratch, the replicas, then each collection's three.
 * ARGV: replica, 1 if it is leaving, the pub/sub channel or ''; then for each collection its most bytes, the reader's
 *       cursor, a count, and that many of field, value and expiry.
 * Returns the time, the replica's last heartbeat, the live replicas, and each collection's
 * { cursor, 1 if there is more, values }.
 */
export const SYNC = `${LUA_NOW}
local read = 0
local function argument() read = read + 1 return ARGV[read] end

local function rank(value)
  local major, minor = string.match(value, '^(%S+) (%S+) ')
  return tonumber(major or '') or -1, tonumber(minor or '') or -1
end

local function outranks(value, other)
  local major, minor = rank(value)
  local otherMajor, otherMinor = rank(other)
  return major > otherMajor or (major == otherMajor and minor > otherMinor)
end

local function visit(entries, written, ends)
  local maxBytes, cursor, count = tonumber(argument()), argument(), tonumber(argument())
  -- Redis may have evicted one of the three.
  if redis.call('EXISTS', entries, written, ends) % 3 ~= 0 then redis.call('DEL', entries, written, ends) end

  local function size(field, value) return value and #field + #value + ${ENTRY_OVERHEAD_BYTES} or 0 end
  local function grow(bytes) return redis.call('HINCRBY', entries, '#bytes', bytes) end
  local function remove(field)
    grow(0 - size(field, redis.call('HGET', entries, field)))
    redis.call('HDEL', entries, field)
    redis.call('ZREM', written, field)
    redis.call('ZREM', ends, field)
  end
  for _, field in ipairs(redis.call('ZRANGEBYSCORE', ends, 0, now, 'LIMIT', 0, ${MAX_PAGE.entries})) do remove(field) end

  local values, bytes = {}, 0
  local news = redis.call('ZRANGEBYSCORE', written, '(' .. cursor, '+inf', 'WITHSCORES', 'LIMIT', 0, ${MAX_PAGE.entries})
  local hasMore = #news == 2 * ${MAX_PAGE.entries}
  for at = 1, #news, 2 do
    if bytes >= ${MAX_PAGE.bytes} then hasMore = true break end
    local value = redis.call('HGET', entries, news[at])
    if value then values[#values + 1] = value bytes = bytes + #value end
    cursor = news[at + 1]
  end
  if count == 0 then return { cursor, hasMore and 1 or 0, values } end

  local newest = redis.call('ZRANGE', written, -1, -1, 'WITHSCORES')[2]
  local place = math.max(now * 1000, tonumber(newest or 0), tonumber(cursor))
  for _ = 1, count do
    local field, value, endsAt = argument(), argument(), argument()
    local old = redis.call('HGET', entries, field)
    if old ~= value then
      -- A writer that loses or ties is shown its rival.
      if old and not outranks(value, old) then values[#values + 1] = old end
      if not (old and outranks(old, value)) then
        place = place + 1
        -- A reader that is up to date need not read its own writes.
        if not hasMore then cursor = string.format('%.0f', place) end
        redis.call('HSET', entries, field, value)
        redis.call('ZADD', written, place, field)
        redis.call('ZADD', ends, endsAt, field)
        grow(size(field, value) - size(field, old))
      end
    end
  end
  while grow(0) > maxBytes and redis.call('EXISTS', written) == 1 do
    remove(redis.call('ZRANGE', written, 0, 0)[1])
  end
  local last = tonumber(redis.call('ZRANGE', ends, -1, -1, 'WITHSCORES')[2] or now)
  for _, key in ipairs({ entries, written, ends }) do redis.call('PEXPIREAT', key, last) end
  return { cursor, hasMore and 1 or 0, values }
end

local replicas, replica, isLeaving, channel = KEYS[2], argument(), argument() == '1', argument()
local lastBeatAt = tonumber(redis.call('ZSCORE', replicas, replica) or 0)
redis.call('ZADD', replicas, isLeaving and 0 or now, replica)
redis.call('ZREMRANGEBYSCORE', replicas, 0, now - ${HEARTBEAT_KEPT_MS})
redis.call('PEXPIRE', replicas, ${HEARTBEAT_KEPT_MS})

local pages = {}
for at = 3, #KEYS, 3 do pages[#pages + 1] = visit(KEYS[at], KEYS[at + 1], KEYS[at + 2]) end
if channel ~= '' then redis.pcall('PUBLISH', channel, replica) end
return { now, lastBeatAt, redis.call('ZRANGEBYSCORE', replicas, now - ${LEASE_MS}, '+inf'), pages }
`;

export type Page = [cursor: string, hasMore: number, values: string[]];
export type SyncReply = [now: number, lastBeatAt: number, replicas: string[], pages: Page[]];
