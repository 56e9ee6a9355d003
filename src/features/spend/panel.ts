import type { Panel } from '../feature.js';
import type { Balance, Budgets } from './budgets.js';
import type { Costs } from './costs.js';
import { dollars } from './dollars.js';
import type { Ledger } from './ledger/ledger.js';

type Row = Panel['rows'][number];

const NEARLY_SPENT = 0.9;
const dayAndMonth = new Intl.DateTimeFormat('en-GB', { day: 'numeric', month: 'long', timeZone: 'UTC' });

/** With a ledger it shows the month, which outlasts a restart. Without one, only this run is known. */
export function spendPanel({ sinceStart }: Costs, budgets: Budgets, ledger: Ledger | undefined): Panel {
  const { answer, recovery, estimated, unpricedTokens, unpricedAttempts } = sinceStart;
  const span = ledger ? 'this month' : 'since the start';
  const spent = budgets.everyAccount().map((account) => ({
    client: account.client,
    usd: ledger ? account.term('month', budgets.now).total.settled() : account.sinceStart,
  }));
  const balances = new Map(budgets.balances().map((balance) => [balance.client, balance]));
  const rows: Row[] = [
    { label: `Spent ${span}`, value: dollars(spent.reduce((sum, { usd }) => sum + usd, 0)) },
    { label: 'Recovery, since the start', value: `${dollars(recovery)} of ${dollars(answer + recovery)}` },
    ...spent
      .toSorted((a, b) => b.usd - a.usd)
      .map(({ client, usd }) => {
        const balance = balances.get(client);
        return balance
          ? budgetRow(balance, usd)
          : { label: `Spent by ${client}`, value: `${dollars(usd)} ${span}` };
      }),
  ];
  if (estimated > 0) rows.push({ label: 'Estimated, since the start', value: dollars(estimated) });
  if (unpricedAttempts > 0) {
    const value = unpricedAttempts.toLocaleString('en-US');
    rows.push({ label: 'Attempts with unpriced usage, since the start', value, level: 'warn' });
  }
  if (unpricedTokens > 0) {
    const value = unpricedTokens.toLocaleString('en-US');
    rows.push({ label: 'Unpriced tokens, since the start', value, level: 'warn' });
  }
  if (ledger) rows.push(...earlierRows(ledger, budgets.now), ledgerRow(ledger));
  return { title: 'Spend', rows };
}

function budgetRow(
  { client, limitUsd, per, spentUsd, expectedUsd, resetsAt }: Balance,
  monthUsd: number,
): Row {
  const share = spentUsd >= limitUsd ? 1 : spentUsd / limitUsd;
  const reset = per === 'day' ? 'at midnight UTC' : `on ${dayAndMonth.format(resetsAt)}`;
  const month = dollars(monthUsd) === dollars(spentUsd) ? '' : `; ${dollars(monthUsd)} this month`;
  // The client is refused already, though its budget is not yet spent.
  const isReserved = share < 1 && spentUsd + expectedUsd >= limitUsd;
  const reserved = isReserved ? '; its running requests are expected to spend the rest' : '';
  return {
    label: `Budget of ${client}`,
    value: `${dollars(spentUsd)} of ${dollars(limitUsd)} a ${per}${reserved}; resets ${reset}${month}`,
    level: share === 1 ? 'bad' : share >= NEARLY_SPENT || isReserved ? 'warn' : 'ok',
    share,
  };
}

/** The month's spend outlasts a restart, and so must the marks on it. */
function earlierRows({ earlier: { until, estimatedUsd, unpricedAttempts } }: Ledger, now: number): Row[] {
  if (now >= until || estimatedUsd + unpricedAttempts === 0) return [];
  const value = `${dollars(estimatedUsd)} estimated; attempts with unpriced usage: ${unpricedAttempts.toLocaleString('en-US')}`;
  return [{ label: 'This month, before the start', value, level: unpricedAttempts > 0 ? 'warn' : undefined }];
}

function ledgerRow({ lastError, waiting, dropped }: Ledger): Row {
  const lost = dropped > 0 ? `; ${dropped} rows were dropped` : '';
  if (lastError) return { label: 'Ledger', value: `${lastError}; ${waiting} rows wait${lost}`, level: 'bad' };
  return { label: 'Ledger', value: `up to date${lost}`, level: lost ? 'warn' : 'ok' };
}
