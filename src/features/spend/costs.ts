import {
  ANONYMOUS,
  type Attempt,
  type Call,
  type Config,
  type EndedRequest,
  type Target,
} from '../../core/index.js';
import type { Observer } from '../../engine/observer.js';
import { wallTime } from '../../transport/clock.js';
import type { FeatureHost } from '../feature.js';
import { type CounterSeries, registerCounter, type SeriesFinder } from '../metrics/register.js';
import { type Cost, recordCost } from '../request-cost.js';
import type { Account } from './account.js';
import { billOf } from './bill.js';
import type { Budgets } from './budgets.js';
import type { Ledger } from './ledger/ledger.js';
import type { Purpose, Source } from './ledger/rows.js';
import { isPattern, isSurelyUnpriced } from './prices/index.js';
import { directRoutesOf, routesOf } from './reach.js';
import type { UserBudgets } from './users/budgets.js';

// Every pair of client and target has its own series, and most of them would stay at zero.
const MAX_LINES_AT_ZERO = 1000;

type Labels = Omit<Source, 'model'>;

/** Where one client's calls to one target are counted. */
interface Line extends Source {
  readonly account: Account;
  /** Found on first use, so that an unpriced model never shows a cost of zero. */
  cost?: Record<Purpose, CounterSeries>;
  unpriced?: CounterSeries;
}

/** Prices each attempt, and tells the metrics, the client's account and the ledger. */
export class Costs implements Observer {
  readonly sinceStart = { answer: 0, recovery: 0, estimated: 0, unpricedTokens: 0, unpricedAttempts: 0 };
  private readonly lines = new WeakMap<Target, Map<string, Line>>();
  private readonly cost: SeriesFinder<CounterSeries>;
  private readonly estimated: SeriesFinder<CounterSeries>;
  private readonly unpriced: SeriesFinder<CounterSeries>;
  private readonly unpricedAttempts: SeriesFinder<CounterSeries>;

  constructor(
    { registry }: FeatureHost,
    private readonly budgets: Budgets,
    private readonly ledger: Ledger | undefined,
    private readonly users: UserBudgets | undefined,
  ) {
    const labels = ['route', 'provider', 'model'];
    this.cost = registerCounter(registry, {
      name: 'cost_usd_total',
      help: 'Dollars spent.',
      labelNames: [...labels, 'client', 'purpose'],
    });
    this.estimated = registerCounter(registry, {
      name: 'estimated_usd_total',
      help: 'The dollars spent whose tokens or price are an estimate.',
      labelNames: labels,
    });
    this.unpricedAttempts = registerCounter(registry, {
      name: 'unpriced_attempts_total',
      help: 'Attempts that used something with no price.',
      labelNames: labels,
    });
    this.unpriced = registerCounter(registry, {
      name: 'unpriced_tokens_total',
      help: 'Tokens with no price.',
      labelNames: labels,
    });
  }

  /** Creates the series at 0, because Prometheus cannot see a rise in a series' first sample. */
  startAtZero(config: Config): void {
    let room = MAX_LINES_AT_ZERO;
    for (const client of config.clients.length > 0 ? config.clients : [ANONYMOUS]) {
      for (const { name, targets } of [...routesOf(client, config), ...directRoutesOf(client, config)]) {
        for (const target of targets) {
          if (room-- === 0) return;
          const source = { client: client.name, route: name, provider: target.provider.name };
          const isUnpriced = isSurelyUnpriced(target);
          if (!isUnpriced) this.costSeries(source, target);
          for (const mark of [this.estimated, this.unpricedAttempts])
            mark(name, source.provider, target.label);
          if (isUnpriced || (isPattern(target) && !target.price)) this.unpricedSeries(source, target);
        }
      }
    }
  }

  attemptEnded(call: Call, attempt: Attempt): void {
    const { target, result = 'cancelled' } = attempt;
    const at = endOf(attempt);
    const line = this.lineOf(call, target);
    const purpose = purposeOf(call, attempt);
    const { usage, cost, isPriceEstimated } = billOf(call.endpoint, asBilled(attempt), attempt.usage, at);
    const usd = cost.usd ?? undefined;
    recordCost(attempt, cost);
    this.countMarks(line, target, cost);
    if (usage && usd !== undefined) this.countCost(line, target, purpose, usd, at);
    else if (usage) this.countUnpriced(line, target, usage.prompt + usage.completion);
    if (usd) this.users?.charge(call, usd, at);
    this.ledger?.add({
      at,
      request: call.id,
      session: call.session,
      user: call.user,
      source: line,
      key: attempt.key.fingerprint,
      result,
      purpose,
      usage,
      usd,
      isPriceEstimated,
      unpriced: cost.unpriced.length > 0 ? cost.unpriced.join() : undefined,
      counted: false,
    });
  }

  requestEnded(report: EndedRequest): void {
    const attempt = report.serving ?? report.attempts.at(-1);
    this.ledger?.end(report, attempt && this.lineOf(report.call, attempt.target));
  }

  private countCost(line: Line, target: Target, purpose: Purpose, usd: number, at: number): void {
    line.cost ??= this.costSeries(line, target);
    if (usd > 0) line.cost[purpose].inc(usd);
    this.sinceStart[purpose] += usd;
    line.account.sinceStart += usd;
    if (this.ledger) line.account.charge(usd, at);
  }

  private countMarks({ route, provider }: Line, { label }: Target, { usd, estimated, unpriced }: Cost): void {
    if (estimated && usd) {
      this.estimated(route, provider, label).inc(usd);
      this.sinceStart.estimated += usd;
    }
    if (unpriced.length === 0) return;
    this.unpricedAttempts(route, provider, label).inc(1);
    this.sinceStart.unpricedAttempts++;
  }

  private countUnpriced(line: Line, target: Target, tokens: number): void {
    line.unpriced ??= this.unpricedSeries(line, target);
    if (tokens > 0) line.unpriced.inc(tokens);
    this.sinceStart.unpricedTokens += tokens;
  }

  private costSeries({ route, provider, client }: Labels, { label }: Target): Record<Purpose, CounterSeries> {
    const series = (purpose: Purpose) => this.cost(route, provider, label, client, purpose);
    return { answer: series('answer'), recovery: series('recovery') };
  }

  private unpricedSeries({ route, provider }: Labels, { label }: Target): CounterSeries {
    return this.unpriced(route, provider, label);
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

/** A caller's plan bills no tokens, though its target's model has a list price. */
const asBilled = ({ target, key }: Attempt): Target =>
  key.caller?.isPlan && !target.price
    ? { ...target, price: { input: 0, cachedInput: 0, output: 0 } }
    : target;

const endOf = ({ endedAt, startedAt }: Attempt): number => Math.floor(wallTime(endedAt ?? startedAt));

function purposeOf({ parent }: Call, { rescue, leg, result, committedAt }: Attempt): Purpose {
  // A caller who stops reading a stream has had the answer that it wanted.
  const wasDelivered = result === 'ok' || (result === 'cancelled' && committedAt !== undefined);
  return wasDelivered && !rescue && leg === 0 && !parent ? 'answer' : 'recovery';
}
