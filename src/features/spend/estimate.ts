import { type Call, estimatedUsage, type Target } from '../../core/index.js';
import { wallTime } from '../../transport/clock.js';
import { isFree } from './bill.js';
import { tariffOf } from './prices.js';

const USUAL_ANSWER_TOKENS = 1000;
const MAX_ANSWER_TOKENS = 128_000;
const MAX_CHOICES = 128;

/** What a call may cost on its route's dearest target, in dollars; or a target on which its cost cannot be known. */
export function estimate(call: Call): number | Target {
  if (call.endpoint.unpriced) return call.route.targets.find((target) => !isFree(target)) ?? 0;
  const usage = estimatedUsage(call.body.roughTokens, answerTokens(call));
  let dearest = 0;
  for (const target of call.route.targets) {
    const tariff = tariffOf(target, wallTime(call.startedAt));
    if (!tariff) return target;
    dearest = Math.max(dearest, tariff(usage));
  }
  return dearest;
}

function answerTokens({ endpoint, body }: Call): number {
  const { maxTokens: limit, choices } = endpoint.summary(body);
  const each = limit !== undefined && limit > 0 ? limit : USUAL_ANSWER_TOKENS;
  return Math.min(each, MAX_ANSWER_TOKENS) * Math.min(choices, MAX_CHOICES);
}
