// The account of each route's, target's and key's health. It is plain data, with times in ISO 8601.
// The status page's script reads these types too, so nothing is imported.

/** Why something failed. `message` is null where it is withheld, or was never seen by this process. */
export interface Cause {
  reason: string;
  message: string | null;
  injected: boolean;
}

export interface RouteStatus {
  name: string;
  /** The ids of the targets that are serving. It is empty until one has answered. */
  serving: string[];
  /** As the config lists them. A pattern has the state of the worst of its models. */
  targets: TargetStatus[];
  /** The models that callers have named through a pattern: those in trouble first, and then the latest. */
  passed_through: TargetStatus[];
  /** Each of its primaries has an open breaker, or no ready key. */
  is_off_primary: boolean;
  last_request_at: string | null;
  /** Its callers who have been sent nothing for 10 s or more, by the target that they wait for. */
  waiting: Waiting[];
}

export interface Waiting {
  /** Null for requests that are between attempts: in a queue, a backoff or `wait_out`. */
  target: string | null;
  requests: number;
  /** Those that have waited twice as long as any recent answer took to begin. */
  overdue: number;
  longest_ms: number;
  /** The id of the request that has waited longest. */
  oldest: string;
  /** Whether the route has answered anyone else lately. */
  others_are_served: boolean;
}

/** `untested`: it has never answered, or, if it has a `cause`, has not been tried for a while since it failed. */
export type TargetState =
  | 'ready'
  | 'untested'
  | 'degraded'
  | 'failing'
  | 'no_ready_key'
  | 'breaker_open'
  | 'probing'
  | 'paused'
  | 'disabled';

export interface TargetStatus {
  id: string;
  provider: string;
  /** Its position in the route, from 0. The members of a weighted group share one. */
  place: number;
  /** For a model that a caller named, the id of the config's target that it went through. */
  via: string | null;
  state: TargetState;
  /** Set where the state rests on one caller or one request, and holds back no other. */
  only_for: 'caller' | 'request' | null;
  cause: Cause | null;
  /** When it may be probed, or the first key's cooldown ends. */
  until: string | null;
  /** Set while it is `failing` because its idle probe failed. */
  failed_probe_at: string | null;
  /** `due` is open, and due a probe. */
  breaker: 'closed' | 'due' | 'open';
  /** By symptom, `usual` and `current` are milliseconds, tokens a second, or a share from 0 to 1. */
  degradation: {
    symptom: 'first_token' | 'tokens_per_second' | 'failures';
    usual: number;
    current: number;
  } | null;
  /** It gave one of the route's latest answers, and is still in use. */
  is_serving: boolean;
  /** The answers that it gave in the last minute. */
  answers: number;
  last_served_at: string | null;
  /** Set while a later target, `to`, answers in its place. `at` is the last time that one did. */
  passed_over: { since: string; at: string; reason: string; to: string } | null;
  /** The requests of the last minute that needed it as a stand-in, and failed because it could not take them. */
  cannot_take: { what: string; requests: number } | null;
  /** The callers whose own failures keep them away from it, while it serves the others. */
  callers_kept_away: number;
  /** Its one key is the caller's own credential (`auth: caller`), and its cooldown is that of the latest caller. */
  uses_callers_key: boolean;
  keys: number;
  keys_ready: number;
  /** Its keys in cooldown, by reason. */
  keys_resting: Record<string, number>;
  drill: { rate: number; faults: readonly string[] } | null;
}

export interface ProviderStatus {
  name: string;
  queued: number;
  keys: KeyStatus[];
}

export interface KeyStatus {
  fingerprint: string;
  /** Its place in the config's list of keys, from 1, and the length of that list. A repeated key counts each time. */
  number: number;
  of: number;
  /** `untested`: it has never answered, or not since it was refused. `failing`: its idle probe was refused. */
  state: 'ready' | 'cooldown' | 'untested' | 'failing';
  /** Why it was refused, if it has not answered since. */
  refusal: Cause | null;
  /** The attempts made with this key since this process began. */
  calls: number;
  last_success_at: string | null;
  /** Its cooldowns, the longest first. One with no model holds for all of them. */
  rests: Cooldown[];
}

export interface Cooldown extends Cause, Pick<TargetStatus, 'only_for'> {
  model: string | null;
  until: string;
  seconds_left: number;
}
