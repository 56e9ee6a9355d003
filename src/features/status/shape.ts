// What /status.json holds. Times are ISO 8601. The page's script reads these types too, so only types are imported.
import type { Cause, ProviderStatus, RouteStatus } from '../health/shape.js';

export type * from '../health/shape.js';

export type Level = 'ok' | 'warn' | 'bad';

export interface Snapshot {
  status: 'ok' | 'degraded' | 'failing' | 'draining';
  summary: string;
  now: string;
  started_at: string;
  version: string;
  config_hash: string;
  /** Whether this replica can tell the others what an operator does. Null if there is no Redis. */
  redis: 'up' | 'away' | null;
  in_flight: number;
  buffered_bytes: number;
  /** What this replica has spent since it started. Null if it prices nothing. */
  cost: Cost | null;
  last_minute: Traffic;
  last_15_minutes: Traffic;
  problems: Problem[];
  problems_omitted: number;
  maintenance: Maintenance[];
  routes: RouteStatus[];
  providers: ProviderStatus[];
  requests: ListedRequest[];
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

/** The reply to an action. `changed` is false if there was nothing left to do, and `note` says what it did not do. */
export interface Done {
  changed: boolean;
  note?: string;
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

export interface ListedRequest extends RequestHistory {
  /** How many earlier requests, which are not listed, only skipped the same targets and got the same answer. */
  alike: number;
}

/** What happened to one request. It holds no prompt and no key, and all its text is bounded. */
export interface RequestHistory {
  id: string;
  /** The id that the caller itself sent. */
  caller_request_id: string | null;
  /** `saved` is a success that came after a failure, or off the primary. Only a search finds a `running` one. */
  outcome: 'success' | 'saved' | 'failed' | 'client_error' | 'cancelled' | 'running';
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
  /** Set where it went first to a fallback, because its conversation had moved there. */
  stayed?: true;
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
  /** `ok`, `cancelled`, `running` or a reason. */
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
