import { phrases } from '../pattern.js';
import { codes, type Rule, type Signs } from './rule.js';

/**
 * With these statuses the provider is refusing the request, so a lone word such as "timeout" is probably
 * about its content.
 */
const JUDGED: Signs = { statuses: [400, 401, 403, 404, 413, 422] };

/** The provider is full, whoever asks. Often sent as a 429. */
export const CAPACITY: readonly Rule[] = [
  {
    reason: 'upstream_rate_limit',
    says: phrases`上游负载已饱和|rate.limited upstream|all (?:credentials|accounts) .{0,80}(?:cooling down|rate.limited)`,
  },
  { reason: 'overloaded', given: { statuses: [503, 529] }, says: phrases`too many requests` },
  {
    reason: 'overloaded',
    codes: codes`
      overloaded_error engine_overloaded_error server_is_overloaded server_overloaded ServerOverloaded
      capacity_exceeded service_tier_capacity_exceeded MODEL_CAPACITY_EXHAUSTED NoCapacity queue_exceeded
      resource_unavailable ModelNotReadyException
    `,
  },
  {
    reason: 'overloaded',
    unless: JUDGED,
    says: phrases`
      overloaded|\boverload\b
      (?:high|heavy|peak|excessive) (?:demand|traffic|load)|(?:demand|traffic|load) is (?:currently |too |very )?high
      (?:over|at|no|insufficient|out of|at full|enough) capacity|capacity (?:is )?(?:temporarily )?(?:exceeded|constraints|reached)
      (?:server|service|system|model|engine)s? (?:is |are )?(?:currently |too |very ){0,2}busy|too busy
      queue is full|no (?:available )?slots?\b|maximum pending requests|at maximum capacity
      processing too many requests|too many connections|worker ~limit reached
      before the given deadline|model is getting throttled
      ^loading model|model is (?:currently |still )?(?:loading|warming up)|is currently loading
      访问量过大|负载较高|负载过高|繁忙|过载
    `,
  },
];

export const THROTTLE: readonly Rule[] = [
  {
    reason: 'rate_limit',
    statuses: [429],
    codes: codes`
      rate_limit_error rate_limit_exceeded rate_limit_reached_error rate_limited RateLimitReached
      too_many_requests RESOURCE_EXHAUSTED ThrottlingException Throttling limit_requests limit_burst_rate
      ServiceQuotaExceededException request_quota_exceeded token_quota_exceeded
    `,
    says: phrases`
      rate[ -]limit(?:ed\b|s? (?:is |was |has been )?(?:reached|exceeded|hit))|RateLimitError|ThrottlingException
      (?:exceed(?:s|ed)?|reached|hit) ~rate limit
      ^rate limit\b|quota will (?:be replenished|reset)
      too many (?:concurrent )?requests|concurren(?:cy|t requests?) limit|please wait before trying again
      \b(?:[rq]p[smd]|tp[md]) (?:request )?limit|per (?:minute|hour|day) limit
      (?:daily|hourly|weekly|session) (?:usage |request |call )?limit (?:reached|exceeded)|usage limit (?:reached|exceeded)
      请求过于频繁|频率过高|频率超限|并发数过高|速率限制|请求数限制|使用上限|触发限流
    `,
  },
];

/** The error is about the machinery behind the API, which no caller controls, though it may be worded as a bad request. */
export const INNER_FAULT: readonly Rule[] = [
  {
    reason: 'server_error',
    given: { statuses: [200, 400, 422] },
    says: phrases`
      \bdisaggregat|\bbootstrap[ _](?:room|host|port|server)|\bkv[ _-]?(?:cache )?(?:transfer|connector)
      \b(?:prefill|decode) (?:worker|node|instance|server)|\bno (?:available|healthy) (?:workers?|replicas?|backends?)
      \b(?:cuda|hip|nccl|cublas) (?:error|out of memory|failure)|\bengine(?: ?core| loop)? (?:is |has )?(?:dead|died|crashed)
    `,
  },
];

export const OUTAGE: readonly Rule[] = [
  {
    // Some servers send their own faults as a 400.
    reason: 'server_error',
    says: phrases`
      ^(?:the )?model (?:has |is |was )?(?:crashed|unloaded)|^(?:failed to load|error loading) (?:the )?model
      degraded function cannot be invoked|^internal server error\.?$|^service agents are being provisioned
    `,
  },
  {
    // A gateway may pass on the status of the vendor behind it, and show only in the code that the fault is
    // a server's.
    reason: 'server_error',
    given: { statuses: [403] },
    codes: codes`server_error internal_error internal_server_error upstream_error`,
  },
  {
    reason: 'timeout',
    codes: codes`timeout timeout_error request_timeout DEADLINE_EXCEEDED ModelTimeoutException`,
  },
  {
    reason: 'timeout',
    unless: JUDGED,
    says: phrases`timed out|\btime-?out\b|deadline (?:exceeded|expired)|超时`,
  },
  {
    // A 503 from a proxy that has lost its backend says nothing about load.
    reason: 'server_error',
    unless: JUDGED,
    says: phrases`upstream (?:connect error|request failed)|no healthy upstream|connection (?:refused|reset)|bad gateway|internal (?:server )?error`,
  },
  {
    reason: 'overloaded',
    given: { statuses: [200] },
    codes: codes`UNAVAILABLE service_unavailable slow_down`,
  },
  {
    reason: 'forbidden',
    codes: codes`permission_error PERMISSION_DENIED AccessDeniedException`,
    unless: { statuses: [401] },
  },
];
