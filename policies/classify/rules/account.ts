// These rules put keys on cooldown. So each phrase is a whole statement, with no wildcard that could match
// across words quoted from a request.
import { phrases } from '../pattern.js';
import { codes, type Rule } from './rule.js';

const KEY =
  '(?:api[ -]?key|api[ -]?token|access token|auth(?:entication|orization)? token|bearer token|security token|subscription key|x-api-key|oauth token|authorization header)';

export const DEAD_KEY: readonly Rule[] = [
  {
    reason: 'auth',
    codes: codes`
      invalid_api_key API_KEY_INVALID API_KEY_EXPIRED expired_api_key wrong_api_key account_deactivated
      CONSUMER_SUSPENDED organization_restricted organization_deactivated organization_on_hold
      claude_code_key_creator_not_member
      deactivated_workspace invalid_organization token_expired token_invalidated
      UnrecognizedClientException ExpiredTokenException InvalidSignatureException AuthenticationTypeDisabled
      IncompleteSignatureException
    `,
    says: phrases`
      (?:invalid|incorrect|wrong|bad|expired|missing|revoked)(?: or \w{1,12})? ${KEY}\b
      ${KEY}(?: [\w*-]{1,12}[-_*.][\w*.-]{1,80}| provided| included in the request| you provided)?(?: is| was| has been| has)?(?: currently)? (?:not valid|suspended|deactivated|invalid|incorrect|expired|revoked|disabled|blocked|deleted|not found|missing|reported as leaked)
      (?:organization|account|consumer|workspace|your (?:project|team))(?: associated with this api key)? (?:has been|was|is)(?: currently)? (?:disabled|deactivated|suspended|banned|terminated|restricted|blocked|locked|denied access)
      service has been disabled in this account|^(?:invalid|bad) (?:authentication )?credentials
      ^authentication (?:failed|fails)|login fail|authorization header is badly formatted
      allow unregistered callers|access (?:was |has been )?terminated|\bno api key (?:provided|found)
      (?:pass|provide) a valid ${KEY}|(?:not|n't) provide an ${KEY}|${KEY} (?:is )?required
      authentication is disabled|request signature we calculated does not match
      no longer a member of the organization|^token tenant \S{1,40} does not match resource tenant
      无效的令牌|令牌已过期|令牌无效|令牌状态不可用|身份验证失败|无法进行身份验证|鉴权失败|认证失败|密钥无效|已被封禁|账户已被锁定
    `,
  },
];

/** No wait brings the model into the account's plan, whatever the status. */
export const NOT_IN_PLAN: readonly Rule[] = [
  {
    reason: 'forbidden',
    says: phrases`
      \b(?:plan|tier|subscription) (?:does )?not (?:yet )?(?:include|support|allow|cover)
      not (?:included|available) (?:in|on) your (?:current )?(?:plan|tier|subscription)
      (?:extra usage|usage credits) (?:is|are) required for|long context beta is not (?:yet )?available
      暂未开放.{0,20}权限
    `,
  },
];

/** The key is alive, but not for this model, place or feature. */
export const ACCESS: readonly Rule[] = [
  // Where status and code agree that the key was refused, the words do not matter.
  { reason: 'auth', given: { statuses: [401] }, codes: codes`authentication_error` },
  {
    reason: 'forbidden',
    isOfAccount: true,
    codes: codes`
      unsupported_country_region_territory ModelNotOpen ip_not_authorized key_model_access_denied
      team_model_access_denied model_permission_blocked_org model_permission_blocked_project model_terms_required
      cmek_key_disabled cmek_key_network_blocked cmek_not_approved organization_type_not_supported
    `,
    says: phrases`
      (?:location|country|region|territory) (?:is )?not supported|unsupported (?:countr|region|location)
      not (?:available|supported|allowed) (?:in|from) your (?:country|region|location)
      (?:not|n't) have access to (?:the |this )?model(?<!(?:exist|found),? or …)
      use.case (?:details|form)|has not activated the model
    `,
  },
  {
    // These may be about one feature that a request asks for.
    reason: 'forbidden',
    codes: codes`inference_geo_required`,
    says: phrases`
      must be verified|verify (?:your )?organization
      (?:matching|match) your ~(?:data policy|guardrail)
      all providers have been ignored|organization policy constraint
      resource has been temporarily blocked
      not (?:allowed|authorized|permitted) to (?:access|use|perform|invoke|make)
      insufficient permissions|missing scopes
      only authorized for use with|requires options acceptance
      not (?:yet )?(?:available|allowed|enabled) for (?:this|your) (?:subscription|account|organization)
      ^operation not allowed
      无权(?:访问|使用)|没有权限
    `,
  },
  {
    reason: 'auth',
    codes: codes`authentication_error invalid_authentication_error UNAUTHENTICATED unauthorized`,
    says: phrases`^(?:authorization failed|not authenticated|unauthorized|invalid token)\.?$`,
  },
];
