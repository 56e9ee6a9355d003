import { type Call, estimatedUsage, type Target } from '../../core/index.js';
import { wallTime } from '../../transport/clock.js';
import { isFree, tariffOf } from './prices/index.js';

const USUAL_ANSWER_TOKENS = 1000;
const MAX_ANSWER_TOKENS = 128_000;
const MAX_CHOICES = 128;

/** A background response ends after its request does, so the proxy never sees what it used. */
export const isBackground = ({ endpoint, body }: Call): boolean =>
  endpoint.name === 'responses' && Boolean(body.get('background'));

/** What a request may cost on its route's costliest target, in dollars; or else a target where that cannot be known. */
export function estimate(call: Call): number | Target {
  const targets = call.route.targets.filter(({ isDisabled }) => !isDisabled);
  if (call.endpoint.billing === 'unpriced' || isBackground(call))
    return targets.find((target) => !isFree(target)) ?? 0;
  const usage = estimatedUsage(call.body.roughTokens, answerTokens(call));
  let highest = 0;
  for (const target of targets) {
    const tariff = tariffOf(target, wallTime(call.startedAt));
    if (!tariff) return target;
    highest = Math.max(highest, tariff(usage));
  }
  return highest;
}

function answerTokens({ endpoint, body }: Call): number {
  const { maxTokens: limit, choices } = endpoint.summary(body);
  const each = limit !== undefined && limit > 0 ? limit : USUAL_ANSWER_TOKENS;
  return Math.min(each, MAX_ANSWER_TOKENS) * Math.min(choices, MAX_CHOICES);
}
