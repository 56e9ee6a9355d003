import type { Attempt, Call, Report, Target } from '../core/index.js';
import type { Observer } from '../engine/observer.js';
import type { Host } from '../feature.js';
import { type Cell, CellCounter } from '../metrics/counter.js';
import type { Account } from './account.js';
import type { Budgets } from './budgets.js';
import type { Ledger } from './ledger/ledger.js';
import type { Purpose, Source } from './ledger/rows.js';
import { tariffOf } from './prices.js';

/** Where one client's calls to one target are counted. */
interface Line extends Source {
  readonly account: Account;
  /** Made on first use, so that an unpriced model never shows a cost of zero. */
  cost?: Record<Purpose, Cell>;
  unpriced?: Cell;
}

/** Prices each attempt, and tells the metrics, the client's account and the ledger. */
export class Costs implements Observer {
  readonly sinceStart = { answer: 0, recovery: 0, unpricedTokens: 0 };
  private readonly lines = new WeakMap<Target, Map<string, Line>>();
  private readonly cost: CellCounter;
  private readonly unpriced: CellCounter;

  constructor(
    { registry }: Host,
    private readonly budgets: Budgets,
    private readonly ledger: Ledger | undefined,
  ) {
    const labels = ['route', 'provider', 'model'];
    this.cost = new CellCounter(registry, 'cost_usd_total', 'Dollars spent.', [
      ...labels,
      'client',
      'purpose',
    ]);
    this.unpriced = new CellCounter(registry, 'unpriced_tokens_total', 'Tokens with no price.', labels);
  }

  attemptEnded(call: Call, attempt: Attempt): void {
    const { target, usage, result = 'cancelled' } = attempt;
    const at = endOf(attempt);
    const line = this.lineOf(call, target);
    const purpose = purposeOf(call, attempt);
    const usd = usage ? tariffOf(target, at)?.(usage) : 0;
    if (usage && usd !== undefined) this.countCost(line, target, purpose, usd, at);
    else if (usage) this.countUnpriced(line, target, usage.prompt + usage.completion);
    this.ledger?.add({
      at,
      request: call.id,
      session: call.session,
      source: line,
      key: attempt.key.fingerprint,
      result,
      purpose,
      usage,
      usd,
      counted: false,
    });
  }

  requestEnded({ call, serving, attempts }: Report): void {
    const attempt = serving ?? attempts.at(-1);
    if (attempt) this.ledger?.count(call.id, this.lineOf(call, attempt.target), endOf(attempt));
  }

  private countCost(line: Line, { label }: Target, purpose: Purpose, usd: number, at: number): void {
    line.cost ??= {
      answer: this.cost.cell(line.route, line.provider, label, line.client, 'answer'),
      recovery: this.cost.cell(line.route, line.provider, label, line.client, 'recovery'),
    };
    line.cost[purpose].value += usd;
    this.sinceStart[purpose] += usd;
    if (this.ledger) line.account.charge(usd, at);
  }

  private countUnpriced(line: Line, { label }: Target, tokens: number): void {
    line.unpriced ??= this.unpriced.cell(line.route, line.provider, label);
    line.unpriced.value += tokens;
    this.sinceStart.unpricedTokens += tokens;
  }

  private lineOf({ client: { name: client }, route }: Call, target: Target): Line {
    const known = this.lines.get(target)?.get(client);
    if (known) return known;
    const { provider, model } = target;
    const account = this.budgets.account(client);
    const line = { client, route: route.name, provider: provider.name, model, account };
    this.lines.set(target, (this.lines.get(target) ?? new Map()).set(client, line));
    return line;
  }
}

const endOf = ({ endedAt, startedAt }: Attempt): number => Math.floor(endedAt ?? startedAt);

function purposeOf({ parent }: Call, { rescue, leg, result, committedAt }: Attempt): Purpose {
  // A caller who stops reading a stream has had the answer that it wanted.
  const wasDelivered = result === 'ok' || (result === 'cancelled' && committedAt !== undefined);
  return wasDelivered && !rescue && leg === 0 && !parent ? 'answer' : 'recovery';
}
