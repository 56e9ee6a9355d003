import { Gauge } from 'prom-client';
import type { Serve } from '../../engine/sink.js';
import type { Feature, FeatureHost } from '../feature.js';
import { Budgets } from './budgets.js';
import { Costs } from './costs.js';
import { spendPanel } from './panel.js';
import { UserBudgets } from './users/budgets.js';

export { checkBudgets } from './check-budgets.js';

export async function spend(host: FeatureHost): Promise<Feature> {
  const budgets = new Budgets(host);
  const settings = host.config.ledger;
  const ledger =
    settings && (await (await import('./ledger/ledger.js')).Ledger.open(settings, host, budgets));
  const users = ledger && new UserBudgets(host, ledger);
  const costs = new Costs(host, budgets, ledger, users);
  const adopt = () => {
    // Opening an account's terms shares the ledger's totals with the other replicas.
    budgets.balances();
    if (ledger) for (const account of budgets.everyAccount()) account.term('month', budgets.now);
    costs.startAtZero(host.config);
    users?.adopt();
  };
  adopt();
  showBudgets(host, budgets, 'budget_usd', "A client's budget for its day, week or month.", 'limitUsd');
  showBudgets(host, budgets, 'budget_spent_usd', 'What is spent of that budget.', 'spentUsd');
  return {
    observer: costs,
    stage(next) {
      const forClient: Serve = budgets.areSet ? (call, sink) => budgets.serve(call, sink, next) : next;
      return users?.areSet ? (call, sink) => users.serve(call, sink, forClient) : forClient;
    },
    async limitsOf(client, user) {
      if (!users) return [];
      const ofUser = await users.limitsOf(client, user);
      return client.subject ? ofUser : [...ofUser, budgets.standingOf(client)];
    },
    panel: () => spendPanel(costs, budgets, ledger),
    budgets: () => budgets.balances(),
    cost() {
      const { answer, recovery, estimated, unpricedAttempts } = costs.sinceStart;
      const usd = answer + recovery;
      const unpriced = unpricedAttempts > 0 ? ['usage'] : [];
      return { usd: usd === 0 && unpricedAttempts > 0 ? null : usd, estimated: estimated > 0, unpriced };
    },
    findRequest: async (id) => ledger?.find(id),
    reloaded: adopt,
    async close() {
      await users?.close();
      await ledger?.close();
    },
  };
}

function showBudgets(
  host: FeatureHost,
  budgets: Budgets,
  name: string,
  help: string,
  field: 'limitUsd' | 'spentUsd',
): void {
  new Gauge({
    name: `understudy_${name}`,
    help,
    labelNames: ['client'],
    registers: [host.registry],
    collect() {
      this.reset();
      for (const balance of budgets.balances()) this.set({ client: balance.client }, balance[field]);
    },
  });
}
