/** Marks an SQLite file as a ledger: "Ustd". */
export const APPLICATION_ID = 0x55737464;

/**
 * Step N takes a file from version N to the next. A step that has been released never changes.
 * Times are milliseconds since 1970.
 */
export const MIGRATIONS: readonly string[] = [
  `CREATE TABLE attempts (
    at INTEGER NOT NULL,
    request TEXT NOT NULL,
    session TEXT,
    counted INTEGER NOT NULL, -- 1 on the one attempt that stands for its request
    prompt_tokens INTEGER NOT NULL,
    completion_tokens INTEGER NOT NULL,
    cached_tokens INTEGER NOT NULL,
    cache_write_tokens INTEGER NOT NULL,
    reasoning_tokens INTEGER NOT NULL,
    cost_usd REAL, -- NULL where the model has no price
    client TEXT NOT NULL,
    route TEXT NOT NULL,
    provider TEXT NOT NULL,
    model TEXT NOT NULL,
    key_fingerprint TEXT NOT NULL,
    result TEXT NOT NULL,
    purpose TEXT NOT NULL,
    estimated INTEGER NOT NULL
  );
  CREATE INDEX attempts_by_time ON attempts (at);

  CREATE TABLE totals (
    start INTEGER, client TEXT, route TEXT, provider TEXT, model TEXT,
    requests INTEGER, attempts INTEGER, prompt_tokens INTEGER, completion_tokens INTEGER,
    cached_tokens INTEGER, estimated_tokens INTEGER, unpriced_tokens INTEGER, cost_usd REAL, recovery_usd REAL,
    PRIMARY KEY (start, client, route, provider, model)
  ) WITHOUT ROWID;

  CREATE TABLE session_totals (
    start INTEGER, session TEXT,
    requests INTEGER, attempts INTEGER, prompt_tokens INTEGER, completion_tokens INTEGER,
    cached_tokens INTEGER, estimated_tokens INTEGER, unpriced_tokens INTEGER, cost_usd REAL, recovery_usd REAL,
    PRIMARY KEY (start, session)
  ) WITHOUT ROWID;

  CREATE TABLE run_totals (
    day INTEGER, client TEXT, run TEXT, usd REAL NOT NULL,
    PRIMARY KEY (day, client, run)
  ) WITHOUT ROWID;

  CREATE TABLE rolled_up (until INTEGER NOT NULL);
  INSERT INTO rolled_up VALUES (0)`,

  // Some files of version 1 have the first two tables already, and some do not.
  `CREATE TABLE IF NOT EXISTS requests (
    request TEXT PRIMARY KEY,
    at INTEGER NOT NULL, -- when it ended
    user TEXT,
    ms INTEGER,
    stream INTEGER,
    caller_request_id TEXT,
    upstream_id TEXT,
    history TEXT -- JSON; NULL where its first attempt simply served it
  );
  CREATE TABLE IF NOT EXISTS user_totals (
    start INTEGER, client TEXT, route TEXT, provider TEXT, model TEXT, user TEXT,
    requests INTEGER, attempts INTEGER, prompt_tokens INTEGER, completion_tokens INTEGER,
    cached_tokens INTEGER, estimated_tokens INTEGER, unpriced_tokens INTEGER, cost_usd REAL, recovery_usd REAL,
    PRIMARY KEY (start, client, route, provider, model, user)
  ) WITHOUT ROWID;
  CREATE INDEX IF NOT EXISTS attempts_by_request ON attempts (request);
  CREATE INDEX IF NOT EXISTS requests_by_time ON requests (at);
  CREATE INDEX IF NOT EXISTS requests_by_caller ON requests (caller_request_id) WHERE caller_request_id IS NOT NULL;

  ALTER TABLE attempts ADD user TEXT;
  -- 1 on the counted attempt of a request that was answered in spite of a failure
  ALTER TABLE attempts ADD saved INTEGER NOT NULL DEFAULT 0;
  -- 1 where the price is an estimate; the column "estimated" says the same of the tokens
  ALTER TABLE attempts ADD price_estimated INTEGER NOT NULL DEFAULT 0;
  -- what cost_usd leaves out, with commas between
  ALTER TABLE attempts ADD unpriced TEXT;
  ALTER TABLE requests ADD session TEXT;

  INSERT INTO requests (request, at, session)
    SELECT request, at, session FROM attempts WHERE counted
    ON CONFLICT DO UPDATE SET session = excluded.session;
  CREATE INDEX requests_by_session ON requests (session, at) WHERE session IS NOT NULL;
  UPDATE attempts SET user = requests.user
    FROM requests WHERE requests.request = attempts.request AND requests.user IS NOT NULL;
  UPDATE attempts SET unpriced = 'tokens' WHERE cost_usd IS NULL;
  UPDATE attempts SET saved = 1 WHERE counted AND request IN (
    SELECT request FROM requests WHERE json_extract(history, '$.outcome') = 'saved'
    UNION
    SELECT request FROM attempts JOIN requests USING (request) WHERE history IS NULL GROUP BY request
      HAVING max(counted AND result = 'ok') AND max(result NOT IN ('ok', 'cancelled')));

  ${addMarks('totals', 3_600_000, ['client', 'route', 'provider', 'model'])};
  ${addMarks('session_totals', 86_400_000, ['session'])};
  ${addMarks('user_totals', 86_400_000, ['client', 'route', 'provider', 'model', 'user'])};

  CREATE TABLE ledger (
    id TEXT NOT NULL, -- the same in every copy of this file
    needs_wal INTEGER NOT NULL -- 1 only in a copy that was made without its write-ahead log
  );
  -- The first request names an older file, so that its copies get the same id when they are migrated.
  INSERT INTO ledger
    VALUES (ifnull((SELECT request FROM attempts ORDER BY rowid LIMIT 1), lower(hex(randomblob(8)))), 0);

  -- The other ledgers that were being written on each day, as heard through Redis
  CREATE TABLE other_ledgers (day INTEGER, id TEXT, host TEXT, PRIMARY KEY (day, id)) WITHOUT ROWID`,
];

/** Part of step 2: gives a table of sums three more columns, and fills them from the attempts that are still kept. */
function addMarks(table: string, stepMs: number, columns: string[]): string {
  const key = ['start', ...columns];
  return `ALTER TABLE ${table} ADD saved INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE ${table} ADD estimated_usd REAL NOT NULL DEFAULT 0;
    ALTER TABLE ${table} ADD unpriced_attempts INTEGER NOT NULL DEFAULT 0;
    UPDATE ${table} SET saved = sums.saved, estimated_usd = sums.usd, unpriced_attempts = sums.unpriced FROM (
      SELECT at - at % ${stepMs} AS start, ${columns.map((name) => `ifnull(${name}, '') AS ${name}`)},
        sum(saved) AS saved, total(estimated * cost_usd) AS usd, count(unpriced) AS unpriced
      FROM attempts WHERE saved OR estimated OR unpriced IS NOT NULL GROUP BY ${key.map((_, at) => at + 1)}
    ) AS sums WHERE ${key.map((name) => `${table}.${name} = sums.${name}`).join(' AND ')}`;
}
