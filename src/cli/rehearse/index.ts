import { ConfigError, loadConfig } from '../../config/index.js';
import { type ConversationEndpoint, estimatedUsage } from '../../core/index.js';
import { printable } from '../../core/printable.js';
import { dollars } from '../../features/spend/dollars.js';
import { VERSION } from '../../version.js';
import { LoneEngine } from '../doctor/lone-engine.js';
import { audition, isRuledOut } from './audition.js';
import { ASSUMED_PRICE, Budget, hasAssumedPrice, usdOf } from './budget.js';
import { aloneOn, castOf, type Role } from './cast.js';
import { CALLERS } from './dialects.js';
import type { Result, Review } from './result.js';
import { reviewOf } from './review.js';
import { notesOn, Table } from './table.js';
import { TASKS } from './tasks/index.js';

export interface RehearseOptions {
  config?: string;
  dialect?: string[];
  model?: string[];
  maxUsd: number;
  /** The time allowed for each request, in milliseconds. */
  timeout: number;
  json?: boolean;
}

/** Takes each target through an agent's tasks. Sets the exit status to 1 unless each that was tried can stand in. */
export async function rehearse(name: string | undefined, options: RehearseOptions): Promise<void> {
  const endpoints = endpointsNamed(options.dialect);
  const { config, env } = await loadConfig({ file: options.config });
  const cast = castOf(config, name, options.model ?? []);
  const distinct = [
    ...new Map(cast.filter(({ excuse }) => !excuse).map((role) => [role.identity, role])).values(),
  ];
  const budget = new Budget(options.maxUsd);
  const show = (text: string) => options.json || process.stdout.write(text);
  (options.json ? console.error : console.log)(forecast(distinct, endpoints.length, budget));

  const engine = await LoneEngine.start(
    config,
    env,
    distinct.map(({ target }) => target.provider),
  );
  const table = new Table(
    cast,
    endpoints.map(({ name }) => name),
  );
  show(`\n${table.heading()}`);
  const known = new Map<string, Result[]>();
  const reviews: Review[] = [];
  let ofPrimary: Result[] = [];
  for (const role of cast) {
    const results: Result[] = [];
    if (role.excuse) show(table.untried(role));
    else {
      const coming =
        known.get(role.identity) ?? audition(engine, budget, aloneOn(role, options.timeout), endpoints);
      for await (const result of coming) {
        results.push(result);
        show(table.cell(role, result));
      }
      known.set(role.identity, results);
    }
    if (role.target === role.primary) ofPrimary = results;
    reviews.push(reviewOf(role, results, ofPrimary));
  }
  await engine.close();
  conclude(reviews, budget, options.json);
}

function endpointsNamed(names: readonly string[] = [...CALLERS.keys()]): ConversationEndpoint[] {
  return [...new Set(names)].map((name) => {
    const endpoint = CALLERS.get(name);
    if (endpoint) return endpoint;
    throw new ConfigError(`--dialect: "${printable(name)}" is not one of ${[...CALLERS.keys()].join(', ')}.`);
  });
}

function forecast(roles: readonly Role[], dialects: number, { maxUsd }: Budget): string {
  const targets = roles.map(({ target }) => target);
  const costs = targets.flatMap((target) =>
    TASKS.filter((task) => !isRuledOut(task, target)).map((task) =>
      usdOf(target, estimatedUsage(...task.usualTokens(target))),
    ),
  );
  const usd = dialects * costs.reduce((sum, cost) => sum + cost, 0);
  // An estimate in millionths of a dollar would claim too much.
  const rounded = dollars(Math.ceil(usd * 100) / 100);
  const lines = [`This should cost about ${rounded}. It stops at ${dollars(maxUsd)} (--max-usd).`];
  const unpriced = [...new Set(targets.filter(hasAssumedPrice).map(({ id }) => id))];
  if (unpriced.length > 0) {
    const price = `$${ASSUMED_PRICE.input} in and $${ASSUMED_PRICE.output} out for a million tokens`;
    lines.push(`These have no \`price\`, and are counted at ${price}: ${unpriced.join(', ')}.`);
  }
  return lines.join('\n');
}

function conclude(reviews: readonly Review[], { spentUsd }: Budget, asJson = false): void {
  const stopped = reviews.some(({ results }) => results.some(({ status }) => status === 'over_budget'));
  const ok = !stopped && reviews.every(({ can_stand_in }) => can_stand_in !== false);
  process.exitCode = ok ? 0 : 1;
  if (asJson) {
    const report = {
      version: VERSION,
      ok,
      spent_usd: spentUsd,
      stopped_at_max_usd: stopped,
      targets: reviews,
    };
    return console.log(JSON.stringify(report, (key, value) => (key === 'words' ? undefined : value), 2));
  }
  const rest = stopped
    ? ' Some tasks could have cost more than was left, and were not tried: raise --max-usd.'
    : '';
  console.log(
    ['', ...reviews.map((review) => `${notesOn(review)}\n`), `It cost ${dollars(spentUsd)}.${rest}`].join(
      '\n',
    ),
  );
}
