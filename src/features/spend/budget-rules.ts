// What holds for any budget, be it a client's or an end user's.
import type { Budget, Call, ErrorResponse, Target } from '../../core/index.js';
import type { LimitStanding } from '../feature.js';
import { timestamp } from './calendar.js';
import { dollars } from './dollars.js';
import { isBackground } from './estimate.js';
import { partyOf } from './refusals.js';

// Ten requests at $0.10 must use up a dollar, though their sum as floats is slightly less.
const ROUNDING_USD = 1e-10;

export const usesUp = (usd: number, budget: Budget): boolean => usd + ROUNDING_USD >= budget.usd;

/** Where there is no budget, it tells of the month's spend. */
export function standingOf(
  scope: LimitStanding['scope'],
  budget: Budget | undefined,
  spent: number | null,
  resetsAt: number,
): LimitStanding {
  const { usd: limit = null, per = 'month' } = budget ?? {};
  const used = spent && Number(spent.toFixed(10));
  return { scope, unit: 'usd', per, limit, used, resets_at: timestamp(resetsAt) };
}

/** The budget is the client's, or that of `user` if one is given. */
export function overBudget(
  { client }: Call,
  { budget, spent, resetsAt }: { budget: Budget; spent: number; resetsAt: number },
  user?: string,
): ErrorResponse {
  const { who, param } = partyOf(client.name, user);
  const inFlight = usesUp(spent, budget) ? '' : ', and its calls in flight are expected to spend the rest';
  // What a product spends in all is not for its customers to know.
  const standing =
    client.subject && user === undefined
      ? 'has used up its budget'
      : `has spent ${dollars(spent)} of its budget of ${dollars(budget.usd)} a ${budget.per}${inFlight}`;
  const message = `${who} ${standing}. The budget resets at ${timestamp(resetsAt)}.`;
  return { status: 429, code: 'budget_exceeded', message, param, final: true };
}

export function unpriced(call: Call, { id }: Target, user?: string): ErrorResponse {
  const refusal = (param: string, cause: string): ErrorResponse => {
    const message = `${partyOf(call.client.name, user).who} has a budget, and ${cause}.`;
    return { status: 403, code: 'model_unpriced', message, param, final: true };
  };
  if (isBackground(call))
    return refusal(
      'background',
      'a background response cannot be counted against it. Leave out `background`, or use a client with no budget',
    );
  return refusal(
    'model',
    call.endpoint.billing === 'unpriced'
      ? `what this call would cost on ${id} cannot be known. Use a client with no budget, or give the target a \`price\` of 0 if it is free`
      : `${id} has no price to count against it. Ask for another model, or give the target a \`price\` or a \`base_model\``,
  );
}
