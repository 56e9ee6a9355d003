import type { Reason } from '../../../src/core/index.js';
import type { Evidence } from '../evidence.js';
import { phrases } from '../pattern.js';
import { ACCESS, DEAD_KEY, NOT_IN_PLAN } from './account.js';
import { CAPACITY, OUTAGE, THROTTLE } from './load.js';
import { QUOTA } from './quota.js';
import { BAD_OUTPUT, MALFORMED, MISSING_MODEL, MODERATION, UNSUPPORTED } from './request.js';
import { fits, type Rule } from './rule.js';
import { LIKELY_OVERFLOW, OVER_THE_ALLOWANCE, SIZE } from './size.js';

/** When the body says nothing that a rule knows. */
const BY_STATUS: readonly Rule[] = [
  { reason: 'auth', statuses: [401] },
  { reason: 'forbidden', statuses: [403, 451] },
  { reason: 'model_not_found', statuses: [404, 405, 410] },
  { reason: 'timeout', statuses: [408, 499, 504, 522, 524, 598, 599] },
  { reason: 'overloaded', statuses: [425, 498, 503, 529] },
  { reason: 'server_error', statuses: [407, 409, 421, 424] },
];

/** The first rule that fits wins, so a kind comes before those whose words it borrows. */
const RULES: readonly Rule[] = [
  ...BAD_OUTPUT,
  ...MODERATION,
  ...OVER_THE_ALLOWANCE,
  ...QUOTA,
  ...DEAD_KEY,
  ...NOT_IN_PLAN,
  ...CAPACITY,
  ...THROTTLE,
  ...SIZE,
  ...ACCESS,
  ...MISSING_MODEL,
  ...UNSUPPORTED,
  ...MALFORMED,
  ...OUTAGE,
  ...LIKELY_OVERFLOW,
  ...BY_STATUS,
];

/** A gateway passing on another's refusal. */
const RELAYED = phrases`
  \bupstream\b
  provider returned
  (?:error|response) from (?:the )?provider
  上游
`;

export function reasonFor(evidence: Evidence): Reason {
  const { status, fields, find } = evidence;
  const reason = RULES.find((rule) => fits(evidence, rule))?.reason;
  if (!reason) return status >= 400 && status < 500 ? 'bad_request' : 'server_error';
  if (reason !== 'rate_limit') return reason;
  const provider = fields.get('provider_name');
  return provider || find(RELAYED) ? 'upstream_rate_limit' : reason;
}
