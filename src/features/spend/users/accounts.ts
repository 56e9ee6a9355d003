import { LRUCache } from 'lru-cache';
import { userId } from '../../../core/index.js';
import type { DailySpend, SharedUserSpend, UserNews } from '../../../state/coordinator.js';
import { wallTime } from '../../../transport/clock.js';
import type { FeatureHost } from '../../feature.js';
import { dayOf, firstBudgetDay, HOUR_MS, periodOf } from '../calendar.js';
import type { Ledger } from '../ledger/ledger.js';
import { UserTotals } from '../ledger/user-totals.js';
import { UserAccount } from './account.js';

const MAX_IDLE_ACCOUNTS = 20_000;
/** Other processes may write to the same ledger, so an account is read again after this long. */
const REREAD_MS = 1000;
/** How long a request waits for the ledger, when its user's spend is known already and when it is not. */
const MAX_REREAD_WAIT_MS = 100;
const MAX_FIRST_WAIT_MS = 5000;

/** End users' accounts: the recent ones in memory, and all of them in the ledger and in Redis. */
export class UserAccounts {
  readonly totals: UserTotals;
  readonly shared: SharedUserSpend | undefined;
  private readonly inUse = new Map<string, UserAccount>();
  private readonly idle = new LRUCache<string, UserAccount>({ max: MAX_IDLE_ACCOUNTS });

  constructor(
    private readonly host: FeatureHost,
    private readonly ledger: Ledger,
  ) {
    this.totals = new UserTotals(ledger);
    this.shared = host.state.coordinator.userSpend;
  }

  /** The first day that any budget counts. A request that began a moment ago may be in the period before. */
  get firstDay(): number {
    return firstBudgetDay(wallTime(this.host.clock()) - HOUR_MS);
  }

  /** Keeps the user's account in memory while `work` runs, and reads it first. */
  async using<T>(client: string, user: string, work: (account: UserAccount) => Promise<T>): Promise<T> {
    const id = userId(client, user);
    const account = this.find(id) ?? new UserAccount(client, user);
    this.idle.delete(id);
    this.inUse.set(id, account);
    account.requests++;
    try {
      if (this.host.clock() - (account.readAt ?? -Infinity) >= REREAD_MS) await this.read(account);
      return await work(account);
    } finally {
      if (--account.requests === 0) {
        // Sums of fractions may not come back to exactly zero.
        account.runningUsd = 0;
        this.inUse.delete(id);
        this.idle.set(id, account);
      }
    }
  }

  /** Learns what the other replicas have spent, and returns what they expect their running requests to cost. */
  async askReplicas(account: UserAccount): Promise<number> {
    const reply = await this.shared?.ask(this.newsOf(account.client, account.user));
    if (reply) account.learn(reply.spent, this.firstDay);
    return reply?.runningElsewhere ?? 0;
  }

  charge(client: string, user: string, usd: number, at: number): void {
    const day = dayOf(at);
    this.find(userId(client, user))?.charge(day, usd);
    void this.tell(client, user, { charge: { day, usd } });
  }

  /** Tells the other replicas what the user has running here, along with any other news. */
  tell(
    client: string,
    user: string,
    news?: Pick<UserNews, 'charge' | 'recorded'>,
  ): Promise<boolean> | undefined {
    return this.shared?.tell({ ...this.newsOf(client, user), ...news });
  }

  private find(id: string): UserAccount | undefined {
    return this.inUse.get(id) ?? this.idle.peek(id);
  }

  private read(account: UserAccount): Promise<void> {
    const { client, user, readAt } = account;
    // A ledger that is dropping rows would give too little for a user who has been forgotten here.
    if (readAt === undefined && this.ledger.isDropping) return Promise.resolve();
    const learn = (recorded: DailySpend) => {
      account.learn(recorded, this.firstDay);
      account.readAt = this.host.clock();
      if (recorded.size > 0) void this.tell(client, user, { recorded });
    };
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, readAt === undefined ? MAX_FIRST_WAIT_MS : MAX_REREAD_WAIT_MS);
      this.totals
        .spentBy(client, user, this.firstDay)
        // The ledger logs its own outages, and `readAt` shows that this read failed.
        .then(learn, () => {})
        .finally(() => resolve(clearTimeout(timer)));
    });
  }

  private newsOf(client: string, user: string): UserNews {
    const id = userId(client, user);
    const { runningUsd = 0, runningUntil = 0 } = this.inUse.get(id) ?? {};
    const now = this.host.clock();
    const time = wallTime(now);
    const lastEnd = Math.max(periodOf('week', time).end, periodOf('month', time).end);
    return {
      user: id,
      ledger: this.ledger.id,
      running: { usd: runningUsd, forMs: runningUntil - now },
      kept: { firstDay: this.firstDay, lifeMs: lastEnd + HOUR_MS - time },
    };
  }
}
