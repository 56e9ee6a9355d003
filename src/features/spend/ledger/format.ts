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
];

/**
 * What was added since, in a way that needs no new version: an older release reads and writes the file as before,
 * even alongside this one. It inserts by position, so none of its tables can gain a column.
 */
export const ADDED_TABLES = {
  requests: `(
    request TEXT PRIMARY KEY,
    at INTEGER NOT NULL,
    user TEXT,
    ms INTEGER, -- NULL until it has ended
    stream INTEGER,
    caller_request_id TEXT,
    upstream_id TEXT,
    history TEXT -- JSON; NULL where its first attempt simply served it
  )`,
  user_totals: `(
    start INTEGER, client TEXT, route TEXT, provider TEXT, model TEXT, user TEXT,
    requests INTEGER, attempts INTEGER, prompt_tokens INTEGER, completion_tokens INTEGER,
    cached_tokens INTEGER, estimated_tokens INTEGER, unpriced_tokens INTEGER, cost_usd REAL, recovery_usd REAL,
    PRIMARY KEY (start, client, route, provider, model, user)
  ) WITHOUT ROWID`,
};

export const ADDITIONS = [
  ...Object.entries(ADDED_TABLES).map(([name, shape]) => `CREATE TABLE IF NOT EXISTS ${name} ${shape}`),
  'CREATE INDEX IF NOT EXISTS attempts_by_request ON attempts (request)',
  'CREATE INDEX IF NOT EXISTS requests_by_time ON requests (at)',
  'CREATE INDEX IF NOT EXISTS requests_by_caller ON requests (caller_request_id) WHERE caller_request_id IS NOT NULL',
].join(';');
