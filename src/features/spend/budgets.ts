import { randomBytes } from 'node:crypto';
import type { Call, Client, EndedRequest } from '../../core/index.js';
import type { Serve, Sink } from '../../engine/sink.js';
import { wallTime } from '../../transport/clock.js';
import type { BudgetStanding, FeatureHost, LimitStanding } from '../feature.js';
import { Account, type Spent } from './account.js';
import { overBudget, standingOf, unpriced, usesUp } from './budget-rules.js';
import { estimate } from './estimate.js';
import { refuse } from './refusals.js';

export interface Balance extends BudgetStanding {
  readonly resetsAt: number;
}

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

  standingOf({ name, budget }: Client): LimitStanding {
    const { total, end } = this.account(name).term(budget?.per ?? 'month', this.now);
    return standingOf('client', budget, total.settled(), end);
  }

  serve(call: Call, sink: Sink, next: Serve): Promise<EndedRequest> {
    const { name, budget } = call.client;
    if (!budget || call.endpoint.billing === 'free') return next(call, sink);
    const account = this.account(name);
    const { total, end } = account.term(budget.per, wallTime(call.startedAt));
    const spent = total.settled();
    if (usesUp(spent + total.expected(), budget))
      return refuse(call, sink, overBudget(call, { budget, spent, resetsAt: end }));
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
