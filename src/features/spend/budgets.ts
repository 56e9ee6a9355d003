import { randomBytes } from 'node:crypto';
import {
  type Call,
  type Client,
  type ErrorResponse,
  type Report,
  reportOf,
  type Target,
} from '../../core/index.js';
import type { Serve, Sink } from '../../engine/sink.js';
import { wallTime } from '../../transport/clock.js';
import type { BudgetStanding, FeatureHost } from '../feature.js';
import { Account, type Spent, type Term } from './account.js';
import { timestamp } from './calendar.js';
import { dollars } from './dollars.js';
import { estimate, isBackground } from './estimate.js';

type Budget = NonNullable<Client['budget']>;

export interface Balance extends BudgetStanding {
  readonly resetsAt: number;
}

// Ten requests at $0.10 must use up a dollar, though their sum as floats is slightly less.
const ROUNDING_USD = 1e-10;

/** Every client's account, and the stage that holds them to their budgets. */
export class Budgets {
  /** Names this run of the process, in the ledger and to other replicas. */
  readonly run = randomBytes(8).toString('hex');
  private readonly accounts = new Map<string, Account>();

  constructor(private readonly host: FeatureHost) {}

  get areSet(): boolean {
    return this.host.config.clients.some(({ budget }) => budget);
  }

  /** Budget periods follow the wall clock, which may be set forward or back. */
  get now(): number {
    return wallTime(this.host.clock());
  }

  /** The accounts of the config's clients, and of any client that spent this month and has since been removed. */
  everyAccount(): Account[] {
    const configured = this.host.config.clients.map(({ name }) => this.account(name));
    const spenders = [...this.accounts.values()].filter(
      (account) => account.sinceStart > 0 || account.term('month', this.now).total.settled() > 0,
    );
    return [...new Set([...configured, ...spenders])];
  }

  account(client: string): Account {
    let account = this.accounts.get(client);
    if (!account) {
      account = new Account(client, this.run, this.host.state.coordinator);
      this.accounts.set(client, account);
    }
    return account;
  }

  learn(totals: readonly Spent[]): void {
    for (const spent of totals) if (spent.run !== this.run) this.account(spent.client).learn(spent);
  }

  takeUnsaved(): Spent[] {
    return [...this.accounts.values()].flatMap((account) => account.takeUnsaved());
  }

  totals(): Spent[] {
    return [...this.accounts.values()].flatMap((account) => account.totals());
  }

  /** Where each budget stands. Asking opens its current term, and that shares the ledger's totals with other replicas. */
  balances(): Balance[] {
    return this.host.config.clients.flatMap(({ name, budget }) => {
      if (!budget) return [];
      const { per, usd: limitUsd } = budget;
      const { total, start, end } = this.account(name).term(per, this.now);
      const settled = total.settled();
      // A budget that is used up shows at least its limit, so that readers need not allow for rounding.
      const spentUsd = usesUp(settled, budget) ? Math.max(settled, limitUsd) : settled;
      return {
        client: name,
        per,
        periodStart: start,
        resetsAt: end,
        spentUsd,
        expectedUsd: total.expected(),
        limitUsd,
      };
    });
  }

  serve(call: Call, sink: Sink, next: Serve): Promise<Report> {
    const { name, budget } = call.client;
    if (!budget || call.endpoint.billing === 'free') return next(call, sink);
    const account = this.account(name);
    const term = account.term(budget.per, wallTime(call.startedAt));
    if (usesUp(term.total.settled() + term.total.expected(), budget))
      return refuse(call, sink, overBudget(name, budget, term));
    const estimated = estimate(call);
    if (typeof estimated !== 'number') return refuse(call, sink, unpriced(call, estimated));

    const expected = Math.max(estimated, account.usualCost);
    const release = () => account.expect(-1, -expected);
    account.expect(1, expected);
    const served = next(call, sink);
    served.then(release, release);
    return served;
  }
}

const usesUp = (usd: number, budget: Budget): boolean => usd + ROUNDING_USD >= budget.usd;

async function refuse(call: Call, sink: Sink, error: ErrorResponse): Promise<Report> {
  sink.refuse(error);
  return reportOf(call, call.startedAt, 'client_error', error);
}

function overBudget(client: string, budget: Budget, { total, end }: Term): ErrorResponse {
  const spent = total.settled();
  const inFlight = usesUp(spent, budget) ? '' : ', and its calls in flight are expected to spend the rest';
  const message = `The client "${client}" has spent ${dollars(spent)} of its budget of ${dollars(budget.usd)} a ${budget.per}${inFlight}. The budget resets at ${timestamp(end)}.`;
  return { status: 429, code: 'budget_exceeded', message, final: true };
}

function unpriced(call: Call, { id }: Target): ErrorResponse {
  const refusal = (param: string, cause: string): ErrorResponse => {
    const message = `The client "${call.client.name}" has a budget, and ${cause}.`;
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
