import { type Call, estimatedUsage, type Target } from '../../core/index.js';
import { tariffOf } from './prices.js';

const USUAL_ANSWER_TOKENS = 1000;
const MAX_ANSWER_TOKENS = 128_000;
const MAX_CHOICES = 128;

/** What a call may cost on its route's dearest target, in dollars; or a target that has no price. */
export function estimate(call: Call): number | Target {
  const usage = estimatedUsage(call.body.roughTokens, answerTokens(call));
  let dearest = 0;
  for (const target of call.route.targets) {
    const tariff = tariffOf(target, call.startedAt);
    if (!tariff) return target;
    dearest = Math.max(dearest, tariff(usage));
  }
  return dearest;
}

function answerTokens({ endpoint, body }: Call): number {
  if (endpoint.name === 'embeddings') return 0;
  const limit = endpoint.name === 'responses' ? body.get('max_output_tokens') : body.maxTokens;
  const each = typeof limit === 'number' && limit > 0 ? limit : USUAL_ANSWER_TOKENS;
  return Math.min(each, MAX_ANSWER_TOKENS) * Math.min(body.choices, MAX_CHOICES);
}
