import type { Budget, Call, Client, EndedRequest, ErrorResponse } from '../../../core/index.js';
import type { Serve, Sink } from '../../../engine/sink.js';
import { wallTime } from '../../../transport/clock.js';
import type { FeatureHost, LimitStanding } from '../../feature.js';
import { overBudget, standingOf, unpriced, usesUp } from '../budget-rules.js';
import { periodOf } from '../calendar.js';
import { estimate } from '../estimate.js';
import type { Ledger } from '../ledger/ledger.js';
import { refuse } from '../refusals.js';
import type { UserAccount } from './account.js';
import { UserAccounts } from './accounts.js';
import { Restorer } from './restorer.js';

const SPEND_UNKNOWN: ErrorResponse = {
  status: 503,
  code: 'ledger_unavailable',
  message:
    "The end user has a budget, and the proxy's ledger cannot say what is left of it. Try again shortly.",
  retryAfterMs: 1000,
};

/** Any signed token may carry a budget, so the end users of a client with `jwt` are always counted. */
const countsUsers = ({ perUser, jwt }: Client) => Boolean(perUser?.budget ?? jwt);

const budgetsOf = ({ perUser, subject }: Client): Budget[] =>
  [subject?.budget, perUser?.budget].filter((budget) => budget !== undefined);

/** The stage that holds each end user to the budgets of `per_user` and of its token. */
export class UserBudgets {
  private readonly accounts: UserAccounts;
  private readonly restorer: Restorer | undefined;

  constructor(
    private readonly host: FeatureHost,
    ledger: Ledger,
  ) {
    const { coordinator } = host.state;
    this.accounts = new UserAccounts(host, ledger);
    this.restorer =
      coordinator.userSpend &&
      new Restorer(this.accounts, coordinator.userSpend, () => coordinator.isConnected?.() ?? false);
  }

  get areSet(): boolean {
    return this.host.config.clients.some(countsUsers);
  }

  /** Follows the current config. */
  adopt(): void {
    // If this fails, the first request that needs the index tries again.
    if (this.areSet) this.accounts.totals.prepare().catch(() => {});
    this.restorer?.follow(this.host.config.clients.filter(countsUsers).map(({ name }) => name));
  }

  async close(): Promise<void> {
    await this.restorer?.close();
  }

  charge({ client, user }: Call, usd: number, at: number): void {
    if (user !== undefined && usd > 0 && countsUsers(client))
      this.accounts.charge(client.name, user, usd, at);
  }

  serve(call: Call, sink: Sink, next: Serve): Promise<EndedRequest> {
    const { client, user, endpoint } = call;
    if (user === undefined || endpoint.billing === 'free' || budgetsOf(client).length === 0)
      return next(call, sink);
    const estimated = estimate(call);
    if (typeof estimated !== 'number') return refuse(call, sink, unpriced(call, estimated, user));
    return this.accounts.using(client.name, user, async (account) => {
      const ahead = account.runningUsd;
      const known = account.readAt === undefined ? SPEND_UNKNOWN : refusalFor(call, account, ahead);
      if (known) return refuse(call, sink, known);

      // The request counts as running before the replicas are asked, so that two at once cannot miss each other.
      const expected = Math.max(estimated, account.lastCost);
      account.runningUsd += expected;
      account.runningUntil = Math.max(account.runningUntil, call.deadline);
      try {
        const elsewhere = await this.accounts.askReplicas(account);
        // Some of those that were ahead may have ended meanwhile, and are now part of the spend.
        const stillAhead = Math.min(ahead, account.runningUsd - expected);
        const refusal = refusalFor(call, account, stillAhead + elsewhere);
        return await (refusal ? refuse(call, sink, refusal) : next(call, sink));
      } finally {
        account.runningUsd -= expected;
        void this.accounts.tell(client.name, user);
      }
    });
  }

  async limitsOf(client: Client, user: string | undefined): Promise<LimitStanding[]> {
    if (user === undefined || !countsUsers(client)) return [];
    return this.accounts.using(client.name, user, async (account) => {
      await this.accounts.askReplicas(account);
      const budgets = budgetsOf(client);
      return (budgets.length > 0 ? budgets : [undefined]).map((budget) => {
        const period = periodOf(budget?.per ?? 'month', wallTime(this.host.clock()));
        const spent = account.readAt === undefined ? null : account.spentIn(period);
        return standingOf('user', budget, spent, period.end);
      });
    });
  }
}

function refusalFor(call: Call, account: UserAccount, runningUsd: number): ErrorResponse | undefined {
  for (const budget of budgetsOf(call.client)) {
    const period = periodOf(budget.per, wallTime(call.startedAt));
    const spent = account.spentIn(period);
    if (usesUp(spent + runningUsd, budget))
      return overBudget(call, { budget, spent, resetsAt: period.end }, account.user);
  }
  return undefined;
}
