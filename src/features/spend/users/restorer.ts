import { setTimeout as sleep } from 'node:timers/promises';
import type { SharedUserSpend } from '../../../state/coordinator.js';
import type { UserDay } from '../ledger/user-totals.js';
import type { UserAccounts } from './accounts.js';

const CHECK_EVERY_MS = 1000;
const BETWEEN_PAGES_MS = 100;

/** Copies the ledger's totals to Redis in the background: at the start, and whenever Redis may lack some. */
export class Restorer {
  /** The clients whose end users are counted, each with the value of `gaps` when it was last copied whole. */
  private copiedAt = new Map<string, number | undefined>();
  private copying: Promise<void> | undefined;
  private isClosed = false;
  private readonly timer = setInterval(() => this.check(), CHECK_EVERY_MS).unref();

  constructor(
    private readonly accounts: UserAccounts,
    private readonly shared: SharedUserSpend,
    private readonly isConnected: () => boolean,
  ) {}

  follow(clients: readonly string[]): void {
    this.copiedAt = new Map(clients.map((client) => [client, this.copiedAt.get(client)]));
    this.check();
  }

  async close(): Promise<void> {
    this.isClosed = true;
    clearInterval(this.timer);
    await this.copying;
  }

  private check(): void {
    if (this.copying || !this.isConnected()) return;
    this.copying = this.copyAll()
      // A ledger that cannot be read logs that itself, and the next check tries again.
      .catch(() => {})
      .finally(() => {
        this.copying = undefined;
      });
  }

  private async copyAll(): Promise<void> {
    const { gaps } = this.shared;
    for (const [client, copiedAt] of this.copiedAt) {
      if (copiedAt === gaps) continue;
      if (!(await this.copy(client))) return;
      if (this.copiedAt.has(client)) this.copiedAt.set(client, gaps);
    }
  }

  /** Returns false if it had to stop early. */
  private async copy(client: string): Promise<boolean> {
    const { accounts } = this;
    let last: UserDay | undefined;
    while (!this.isClosed) {
      const page = await accounts.totals.page(client, accounts.firstDay, last);
      if (page.length === 0) return true;
      const told = page.map(({ user, day, usd }) =>
        accounts.tell(client, user, { recorded: new Map([[day, usd]]) }),
      );
      if ((await Promise.all(told)).includes(false)) return false;
      last = page.at(-1);
      await sleep(BETWEEN_PAGES_MS);
    }
    return false;
  }
}
