// What /status.json holds. Times are ISO 8601. The page's script reads these types too, so nothing is imported.

export type Level = 'ok' | 'warn' | 'bad';

export interface Snapshot {
  status: 'ok' | 'degraded' | 'failing' | 'draining';
  summary: string;
  now: string;
  started_at: string;
  version: string;
  config_hash: string;
  in_flight: number;
  buffered_bytes: number;
  last_minute: Traffic;
  last_15_minutes: Traffic;
  problems: Problem[];
  problems_omitted: number;
  maintenance: Maintenance[];
  routes: RouteStatus[];
  providers: ProviderStatus[];
  requests: RequestHistory[];
  panels: { title: string; rows: { label: string; value: string; level?: Level; share?: number }[] }[];
  /** Steps of ten seconds, oldest first. */
  history: (Counts & { at: string })[];
}

/** `saved` is part of `success`, and `abandoned` of `cancelled`. */
export interface Counts {
  success: number;
  saved: number;
  failed: number;
  client_error: number;
  cancelled: number;
  /** The caller gave up before it was sent anything. */
  abandoned: number;
}

export interface Traffic extends Counts {
  /** `success` over `success + failed + abandoned`; null with none. */
  success_rate: number | null;
}

/** Why something failed. `message` is null where it is withheld, or was never seen by this process. */
export interface Cause {
  reason: string;
  message: string | null;
  injected: boolean;
}

export interface Problem {
  /** The same for as long as the problem lasts. */
  id: string;
  level: 'warn' | 'bad';
  title: string;
  cause: Cause | null;
  /** What the proxy is doing about it. */
  response: string;
  /** A line for each route, key or client, where it covers several. */
  details: string[];
  /** What happens next, and when if that is known. */
  next: string;
  next_at: string | null;
  /** What an operator can do instead of waiting, by a POST to this path. */
  action: { label: string; path: string } | null;
}

/** A provider or a target that is out on purpose. */
export interface Maintenance {
  /** A provider's name, or `provider/model`. */
  id: string;
  state: 'paused' | 'disabled';
  /** When a pause lapses. */
  until: string | null;
}

export interface RouteStatus {
  name: string;
  /** The targets that have answered in the last minute and still can, or else the ones that are next in line. */
  serving: string[];
  targets: TargetStatus[];
  /** Models that callers named themselves, listed while they are unhealthy. */
  passed_through: TargetStatus[];
}

export type TargetState =
  | 'ready'
  | 'untested'
  | 'degraded'
  | 'failing'
  | 'no_ready_key'
  | 'breaker_open'
  | 'probing'
  | Maintenance['state'];

export interface TargetStatus {
  id: string;
  provider: string;
  /** Its position in the route, from 0. The members of a weighted group share one. */
  place: number;
  state: TargetState;
  cause: Cause | null;
  /** By symptom, `usual` and `current` are milliseconds, tokens a second, or a share from 0 to 1. */
  degradation: {
    symptom: 'first_token' | 'tokens_per_second' | 'failures';
    usual: number;
    current: number;
  } | null;
  /** The answers that it gave in the last minute. */
  answers: number;
  /** When the breaker may be probed, or the first key's cooldown ends. */
  until: string | null;
  keys_ready: number;
  /** Set where its one key is the caller's own credential (`auth: caller`). */
  uses_callers_key?: true;
  keys: number;
  drill: { rate: number; faults: readonly string[] } | null;
}

export interface ProviderStatus {
  name: string;
  queued: number;
  keys: KeyStatus[];
}

export interface KeyStatus {
  fingerprint: string;
  /** Its place among the provider's keys, from 1. */
  number: number;
  /** `untested`: it was refused, and has not been tried since its cooldown ended. */
  state: 'ready' | 'cooldown' | 'untested';
  /** The attempts made with this key since this process began. */
  calls: number;
  last_success_at: string | null;
  /** Its cooldowns, the longest first. One with no model holds for all of them. */
  rests: (Cause & { model: string | null; until: string; seconds_left: number })[];
}

/** What happened to one request. It holds no prompt and no key, and all its text is bounded. */
export interface RequestHistory {
  id: string;
  /** The id that the caller itself sent. */
  caller_request_id: string | null;
  /** `saved` is a success that came after a failure, or off the primary. */
  outcome: 'success' | 'saved' | 'failed' | 'client_error' | 'cancelled';
  /** Null if it was turned away before it had one. */
  route: string | null;
  client: string | null;
  user: string | null;
  /** What it asked for, if it was turned away before it had a route. */
  asked?: { path: string | null; model: string | null };
  stream: boolean;
  ended_at: string;
  ms: number;
  /** `message` is there if no provider was asked, so that no attempt says why. */
  error: { status: number; code: string; message?: string } | null;
  /** The target that answered, or `cache`. */
  served_by: string | null;
  injected: boolean;
  rescues: string[];
  /** Targets that were passed over with no attempt. */
  skipped: { target: string; reason: string }[];
  attempts: AttemptHistory[];
  attempts_omitted: number;
  /** Absent if no provider was asked, or the proxy prices nothing. */
  cost?: Cost;
}

/** What an attempt or a request cost, in the form that every report shows. */
export interface Cost {
  /** Dollars. Null if no part of it has a price. */
  readonly usd: number | null;
  /** True if the tokens or their price had to be estimated. */
  readonly estimated: boolean;
  /** What was used but is not in `usd`, such as `tokens` or `image_generation`. */
  readonly unpriced: readonly string[];
}

export interface AttemptHistory {
  target: string;
  /** The key's fingerprint. */
  key: string;
  /** `ok`, `cancelled` or a reason. */
  result: string;
  status: number | null;
  /** The provider's own id for the attempt, to quote to its support. */
  upstream_id: string | null;
  /** The error's message, or null if it may quote the request. */
  message: string | null;
  injected: boolean;
  probe: boolean;
  rescue: string | null;
  /** Set where it was sent in the plain form: the simplifications made, and those that its target was found to need. */
  plain?: { applied: string[]; needed: string[] };
  /** When the attempt started, in milliseconds since the request began. */
  start_ms: number;
  ms: number;
}
