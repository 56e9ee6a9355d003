/** A replica that has been silent for this long is taken for dead, and loses what it held. */
export const LEASE_MS = 3000;
/** The most that one round moves to or from one shelf. */
export const PAGE = { entries: 500, bytes: 512 * 2 ** 10 };

const ROSTER_LIFE_MS = 60_000;
const ENTRY_OVERHEAD_BYTES = 200;

/**
 * One round, in one atomic step: signs the roster, and for each shelf reads what is new and writes.
 *
 * KEYS: the roster, then each shelf's three.
 * ARGV: replica, 1 if it is leaving, the bell or ''; then for each shelf its most bytes, the reader's
 *       cursor, a count, and that many of field, value and expiry.
 * Returns the time, when the replica last signed, the live replicas, and each shelf's
 * { cursor, 1 if there is more, values }.
 */
export const EXCHANGE = `
local time = redis.call('TIME')
local micros = time[1] * 1e6 + time[2]
local now = math.floor(micros / 1000)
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
  local mostBytes, cursor, count = tonumber(argument()), argument(), tonumber(argument())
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
  for _, field in ipairs(redis.call('ZRANGEBYSCORE', ends, 0, now, 'LIMIT', 0, ${PAGE.entries})) do remove(field) end

  local values, bytes = {}, 0
  local news = redis.call('ZRANGEBYSCORE', written, '(' .. cursor, '+inf', 'WITHSCORES', 'LIMIT', 0, ${PAGE.entries})
  local hasMore = #news == 2 * ${PAGE.entries}
  for at = 1, #news, 2 do
    if bytes >= ${PAGE.bytes} then hasMore = true break end
    local value = redis.call('HGET', entries, news[at])
    if value then values[#values + 1] = value bytes = bytes + #value end
    cursor = news[at + 1]
  end
  if count == 0 then return { cursor, hasMore and 1 or 0, values } end

  local newest = redis.call('ZRANGE', written, -1, -1, 'WITHSCORES')[2]
  local place = math.max(micros, tonumber(newest or 0), tonumber(cursor))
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
  while grow(0) > mostBytes and redis.call('EXISTS', written) == 1 do
    remove(redis.call('ZRANGE', written, 0, 0)[1])
  end
  local last = tonumber(redis.call('ZRANGE', ends, -1, -1, 'WITHSCORES')[2] or now)
  for _, key in ipairs({ entries, written, ends }) do redis.call('PEXPIREAT', key, last) end
  return { cursor, hasMore and 1 or 0, values }
end

local roster, replica, isLeaving, bell = KEYS[1], argument(), argument() == '1', argument()
local signedAt = tonumber(redis.call('ZSCORE', roster, replica) or 0)
redis.call('ZADD', roster, isLeaving and 0 or now, replica)
redis.call('ZREMRANGEBYSCORE', roster, 0, now - ${ROSTER_LIFE_MS})
redis.call('PEXPIRE', roster, ${ROSTER_LIFE_MS})

local shelves = {}
for at = 2, #KEYS, 3 do shelves[#shelves + 1] = visit(KEYS[at], KEYS[at + 1], KEYS[at + 2]) end
if bell ~= '' then redis.pcall('PUBLISH', bell, replica) end
return { now, signedAt, redis.call('ZRANGEBYSCORE', roster, now - ${LEASE_MS}, '+inf'), shelves }
`;

export type Page = [cursor: string, hasMore: number, values: string[]];
export type Exchanged = [now: number, signedAt: number, replicas: string[], pages: Page[]];

/** `ask` takes a free lease or renews one's own; `urge` also tells its holder that it is wanted. */
export type LeaseAction = 'ask' | 'urge' | 'release';
export type LeaseAnswer = 'refused' | 'held' | 'wanted';

/** KEYS: the lease. ARGV: replica, action. */
export const LEASE = `
local lease, replica, action = KEYS[1], ARGV[1], ARGV[2]
local holder = redis.call('HGET', lease, 'holder')
if holder and holder ~= replica then
  if action == 'urge' then redis.call('HSET', lease, 'wanted', 1) end
  return 'refused'
end
if action == 'release' then
  redis.call('DEL', lease)
  return 'refused'
end
redis.call('HSET', lease, 'holder', replica)
redis.call('PEXPIRE', lease, ${LEASE_MS})
return redis.call('HEXISTS', lease, 'wanted') == 1 and 'wanted' or 'held'
`;
