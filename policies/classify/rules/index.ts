import { type Failure, killsKey } from '../../../src/core/index.js';
import type { Evidence } from '../evidence.js';
import { phrases } from '../pattern.js';
import { ACCESS, DEAD_KEY, NOT_IN_PLAN } from './account.js';
import { CAPACITY, INNER_FAULT, OUTAGE, THROTTLE } from './load.js';
import { QUOTA } from './quota.js';
import {
  BAD_OUTPUT,
  CALLERS_MISTAKE,
  MALFORMED,
  MISSING_MODEL,
  MODERATION,
  TARGETS_LIMITS,
  UNSUPPORTED,
} from './request.js';
import { fits, type Rule, type Signs, shows } from './rule.js';
import { LIKELY_OVERFLOW, OVER_THE_ALLOWANCE, OVER_THE_PLAN, SIZE } from './size.js';

/** The reason for each status, used when no rule recognises the body. */
const BY_STATUS: readonly Rule[] = [
  { reason: 'auth', statuses: [401] },
  { reason: 'forbidden', statuses: [403, 451] },
  { reason: 'model_not_found', statuses: [404, 405, 410] },
  { reason: 'timeout', statuses: [408, 499, 504, 522, 524, 598, 599] },
  { reason: 'overloaded', statuses: [425, 498, 503, 529] },
  { reason: 'server_error', statuses: [407, 409, 421, 424] },
];

/**
 * The first rule that fits wins. So where two kinds of error share words, the more specific kind comes
 * first.
 */
const RULES: readonly Rule[] = [
  ...BAD_OUTPUT,
  ...MODERATION,
  ...TARGETS_LIMITS,
  ...OVER_THE_ALLOWANCE,
  ...OVER_THE_PLAN,
  ...QUOTA,
  ...DEAD_KEY,
  ...NOT_IN_PLAN,
  ...CAPACITY,
  ...THROTTLE,
  ...SIZE,
  ...ACCESS,
  ...MISSING_MODEL,
  ...UNSUPPORTED,
  ...INNER_FAULT,
  ...MALFORMED,
  ...OUTAGE,
  ...LIKELY_OVERFLOW,
  ...BY_STATUS,
];

/** The words with which a gateway passes on a refusal from the vendor behind it. */
const RELAYED = phrases`
  \bupstream\b
  provider returned
  (?:error|response) from (?:the )?provider
  上游
`;

/** The provider itself blames the request: by a code, or as a validator does that names a field. */
const MARKED_AS_MISTAKE: Signs = {
  codes: CALLERS_MISTAKE,
  says: phrases`^invalid (?:value|type) for|: field required`,
};

export function verdictOn(
  evidence: Evidence,
): Pick<Failure, 'reason' | 'isGuess' | 'isModelsOwn' | 'isOfAccount'> {
  const { status, fields, find, isTruncated } = evidence;
  const { reason, isModelsOwn, isOfAccount } = RULES.find((rule) => fits(evidence, rule)) ?? {};
  // OpenRouter names the vendor whose error it passes on. Another vendor might accept the same request.
  const isFromVendor = Boolean(fields.get('provider_name'));
  if (!reason) {
    if (status < 400 || status >= 500) return { reason: 'server_error' };
    // An error too long to read whole is almost surely quoting a request that it found invalid.
    return isTruncated || (!isFromVendor && shows(evidence, MARKED_AS_MISTAKE))
      ? { reason: 'bad_request' }
      : { reason: 'bad_request', isGuess: true };
  }
  const isRelayed =
    reason === 'rate_limit'
      ? isFromVendor || find(RELAYED)
      : killsKey(reason) && isFromVendor && fields.has('raw');
  if (isRelayed) return { reason: 'upstream_rate_limit' };
  return { reason, ...(isModelsOwn && { isModelsOwn }), ...(isOfAccount && { isOfAccount }) };
}
