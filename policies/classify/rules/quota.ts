// These rules put keys on cooldown. So each phrase is a whole statement, with no wildcard that could match
// across words quoted from a request.
import { phrases } from '../pattern.js';
import { codes, type Rule } from './rule.js';

/**
 * Tells quotas that reset by themselves from those that need a payment. Providers describe both in the same
 * words.
 */
export const QUOTA: readonly Rule[] = [
  {
    // DashScope uses OpenAI's billing error, code and all, for a minute's tokens.
    reason: 'rate_limit',
    given: { statuses: [200, 429] },
    says: phrases`error-code#(?:token|rate)-limit|allocated quota exceeded`,
  },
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
      budget_exceeded blocked_api_access CreditsError NOT_ENOUGH_BALANCE terminal_quota_exhausted
      contract_spend_limit_reached credits_exhausted balance_depleted
    `,
  },
  {
    // Google links its page on rate limits, though the model is for paying accounts only.
    reason: 'billing',
    says: phrases`(?:not|n't) have a free quota tier|only (?:accessible|available) to (?:billed|paid|paying) (?:users|accounts)`,
  },
  {
    // A rate limit's message often ends by offering a paid plan, which must not make it a billing error.
    reason: 'rate_limit',
    given: { statuses: [200, 429] },
    codes: codes`Throttling.AllocationQuota Throttling.RateQuota usage_limit_reached`,
    says: phrases`
      gemini-api/docs/rate-limits|try again (?:in|at) \d
      rate limit (?:reached|exceeded)|(?:exceeded|reached|hit) ~rate limit
      (?:requests?|tokens?|models|calls)(?:[ -]per[ -]| ?/ ?)(?:second|min|minute|hour|day)\b
    `,
    unless: { says: phrases`spend(?:ing)? (?:cap|limit)|prepay|insufficient (?:balance|credit)` },
  },
  {
    reason: 'rate_limit',
    given: { codes: codes`RESOURCE_EXHAUSTED` },
    says: phrases`exceeded your current quota`,
  },
  {
    reason: 'billing',
    says: phrases`
      insufficient (?:account |user |wallet |token |\w{1,8} )?(?:balance|credits?|funds|quota)
      \binsufficient_(?:quota|balance)\b
      (?:balance|credits?)(?: is| are| has been| have been)? (?:too low|insufficient|not enough|exhausted|depleted|used up|expired)
      (?:user|token|account) quota (?:is not enough|has been exhausted|is exhausted)
      (?:not|n't) (?:have )?(?:enough|sufficient|any) (?:credits?|balance|funds)
      (?:out of|no remaining|more|purchase|buy|used all(?: available| your)?|add) credits\b
      \bno credits\b|out of extra usage|extra usage is required|(?:purchase|from your) extra usage|need positive balance
      exceeded your current quota|check your plan and billing
      (?:exceeded|depleted|exhausted|used up) your ~credits
      (?:spend|spending|billing|credit|budget|key) (?:hard )?(?:limit|cap)(?: has been| was| is)? (?:reached|exceeded)
      (?:reach(?:ed|ing)|exceeded|hit) ~(?:spend|spending|billing|credit) (?:limit|cap)
      reached your specified ~usage limits|limit for this billing (?:cycle|period)
      budget (?:has been )?exceeded
      (?:overdue|outstanding|unpaid|negative|past) (?:balance|invoices?|payments?|bills?)|in arrears|is past due
      account is in good standing
      payment (?:is )?required|(?:add|valid|update your) (?:a )?(?:payment (?:method|instrument)|credit card)
      INVALID_PAYMENT_INSTRUMENT
      (?:enable|check your) billing|requires billing|billing ~(?:disabled|not enabled|not active|delinquent)
      free (?:tier|trial|quota) ~(?:exhausted|expired|ended)
      (?:plan|subscription|package|trial) has expired|please (?:recharge|top up|add funds)|top up (?:to continue|your)|balance is (?:\$?0|zero|negative)\b
      余额不足|余额已用|欠费|请充值|额度不足|额度已用尽|额度已用完|套餐已到期|预扣费额度失败
    `,
    unless: {
      says: phrases`not available in your (?:country|region)|key is invalid|(?:usage|credits) (?:is|are) required for`,
    },
  },
];
