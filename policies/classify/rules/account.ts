// These rules rest keys, so their phrases are whole statements, with no gap that could span a quotation.
import { phrases } from '../pattern.js';
import { codes, type Rule } from './rule.js';

/** Quotas that come back by themselves, though they talk of plans and billing. */
export const PASSING_QUOTA: readonly Rule[] = [
  {
    reason: 'rate_limit',
    given: { statuses: [429, 200] },
    codes: codes`Throttling.AllocationQuota Throttling.RateQuota usage_limit_reached`,
    says: phrases`
      error-code#(?:token|rate)-limit
      allocated quota exceeded
      gemini-api/docs/rate-limits
      rate limit (?:reached|exceeded)(?: for|:)
      (?:requests?|tokens?|models)[ -]per[ -](?:second|min|minute|hour|day)\b
    `,
    unless: { says: /spend(?:ing)? (?:cap|limit)|prepay/i },
  },
  {
    reason: 'rate_limit',
    given: { codes: codes`RESOURCE_EXHAUSTED` },
    says: /exceeded your current quota/i,
  },
];

export const BILLING: readonly Rule[] = [
  {
    reason: 'billing',
    statuses: [402],
    codes: codes`
      insufficient_quota insufficient_user_quota insufficient_balance insufficient_credits insufficient_funds
      credit_balance_exhausted organization_usage_limit_exceeded organization_spend_limit_exceeded
      project_spend_limit_exceeded enforced_spend_limit_reached billing_error billing_not_active
      billing_hard_limit_reached BILLING_DISABLED payment_required exceeded_current_quota_error credit_limit
      Arrearage AccountOverdueError account_overdue OperationDenied.ServiceOverdue SetLimitExceeded
      AllocationQuota.FreeTierOnly PrepaidBillOverdue PostpaidBillOverdue pre_consume_token_quota_failed
      budget_exceeded blocked_api_access CreditsError NOT_ENOUGH_BALANCE
    `,
    says: phrases`
      insufficient (?:account |user |wallet |token )?(?:balance|credits?|funds|quota)
      \binsufficient_(?:quota|balance)\b
      (?:balance|credits?)(?: is| are| has been| have been)? (?:too low|insufficient|not enough|exhausted|depleted|used up)
      (?:user|token|account) quota (?:is not enough|has been exhausted|is exhausted)
      (?:not|n't) (?:have )?(?:enough|sufficient|any) (?:credits?|balance|funds)
      (?:out of|no remaining|more|purchase|buy|used all(?: available| your)?|add) credits\b
      \bno credits\b|out of extra usage|extra usage is required|need positive balance
      exceeded your current quota|check your plan and billing
      (?:exceeded|depleted|exhausted|used up) your ~credits
      (?:spend|spending|billing|credit|budget|key) (?:hard )?(?:limit|cap)(?: has been| was| is)? (?:reached|exceeded)
      (?:reached|exceeded|hit) ~(?:spend|spending|billing|credit) (?:limit|cap)
      reached your specified ~usage limits
      budget (?:has been )?exceeded
      (?:overdue|outstanding|unpaid|negative) (?:balance|invoices?|payments?|bills?)|in arrears|account is in good standing
      payment (?:is )?required|(?:add|valid) (?:a )?payment (?:method|instrument)|INVALID_PAYMENT_INSTRUMENT
      (?:enable|check your) billing|requires billing|billing ~(?:disabled|not enabled|not active)
      free (?:tier|trial|quota) ~(?:exhausted|expired|ended)
      (?:plan|subscription|package) has expired|please (?:recharge|top up)
      余额不足|余额已用|欠费|请充值|额度不足|额度已用尽|额度已用完|套餐已到期|预扣费额度失败
    `,
  },
];

const KEY =
  '(?:api[ -]?key|api[ -]?token|access token|auth(?:entication|orization)? token|bearer token|security token|subscription key|x-api-key|credentials?)';

export const DEAD_KEY: readonly Rule[] = [
  {
    reason: 'auth',
    codes: codes`
      invalid_api_key API_KEY_INVALID API_KEY_EXPIRED expired_api_key wrong_api_key account_deactivated
      CONSUMER_SUSPENDED organization_restricted organization_deactivated access_terminated
      deactivated_workspace invalid_organization token_expired token_invalidated
      UnrecognizedClientException ExpiredTokenException InvalidSignatureException
    `,
    says: phrases`
      (?:invalid|incorrect|wrong|bad|expired|missing|revoked)(?: or \w{1,12})? ${KEY}\b
      ${KEY}(?: provided| included in the request| you provided)?(?: is| was| has been| has)? (?:not valid|invalid|incorrect|expired|revoked|disabled|blocked|deleted|not found|missing|reported as leaked)
      (?:organization|account|consumer|workspace)(?: associated with this api key)? (?:has been|was|is)(?: currently)? (?:disabled|deactivated|suspended|banned|terminated|restricted|blocked|locked)
      authentication (?:failed|fails)|login fail|authorization header is badly formatted
      无效的令牌|令牌已过期|令牌无效|令牌状态不可用|身份验证失败|鉴权失败|认证失败|密钥无效|已被封禁|账户已被锁定
    `,
  },
];

/** The key is alive, but not for this model, place or feature. */
export const ACCESS: readonly Rule[] = [
  {
    reason: 'forbidden',
    codes: codes`
      unsupported_country_region_territory ModelNotOpen ip_not_authorized key_model_access_denied
      team_model_access_denied model_permission_blocked_org model_permission_blocked_project model_terms_required
    `,
    says: phrases`
      must be verified|verify (?:your )?organization
      (?:location|country|region|territory) (?:is )?not supported|unsupported (?:countr|region|location)
      not (?:available|supported|allowed) (?:in|from) your (?:country|region|location)
      (?:matching|match) your ~(?:data policy|guardrail)
      (?:not|n't) have access to (?:the |this )?model(?<!(?:exist|found),? or …)
      not (?:allowed|authorized|permitted) to (?:access|use|perform|invoke|make)
      insufficient permissions|missing scopes
      only authorized for use with|use case details|requires terms acceptance
      not (?:yet )?available for this (?:subscription|account|organization)
      has not activated the model
      无权(?:访问|使用)|没有权限|暂未开放.{0,20}权限
    `,
  },
  {
    reason: 'auth',
    codes: codes`authentication_error invalid_authentication_error UNAUTHENTICATED unauthorized`,
    says: /^(?:authorization failed|not authenticated|unauthorized|invalid token)\b/i,
  },
];
