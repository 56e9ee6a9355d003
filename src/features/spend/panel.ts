import type { Panel } from '../feature.js';
import type { Balance } from './budgets.js';
import type { Costs } from './costs.js';
import { dollars } from './dollars.js';
import type { Ledger } from './ledger/ledger.js';

type Row = Panel['rows'][number];

const NEARLY_SPENT = 0.9;
const dayAndMonth = new Intl.DateTimeFormat('en-GB', { day: 'numeric', month: 'long', timeZone: 'UTC' });

export function spendPanel({ sinceStart }: Costs, balances: Balance[], ledger: Ledger | undefined): Panel {
  const { answer, recovery, unpricedTokens } = sinceStart;
  const rows: Row[] = [
    { label: 'Spent since the start', value: dollars(answer + recovery) },
    { label: 'Of that, on recovery', value: dollars(recovery) },
  ];
  if (unpricedTokens > 0)
    rows.push({ label: 'Unpriced tokens', value: unpricedTokens.toLocaleString('en-US'), level: 'warn' });
  rows.push(...balances.map(budgetRow));
  if (ledger) rows.push(ledgerRow(ledger));
  return { title: 'Spend', rows };
}

function budgetRow({ client, limitUsd, per, spentUsd, resetsAt }: Balance): Row {
  const share = spentUsd >= limitUsd ? 1 : spentUsd / limitUsd;
  const reset = per === 'day' ? 'at midnight UTC' : `on ${dayAndMonth.format(resetsAt)}`;
  return {
    label: `Budget of ${client}`,
    value: `${dollars(spentUsd)} of ${dollars(limitUsd)} a ${per}; resets ${reset}`,
    level: share === 1 ? 'bad' : share >= NEARLY_SPENT ? 'warn' : 'ok',
    share,
  };
}

function ledgerRow({ lastError, waiting, dropped }: Ledger): Row {
  const lost = dropped.value > 0 ? `; ${dropped.value} rows were dropped` : '';
  if (lastError) return { label: 'Ledger', value: `${lastError}; ${waiting} rows wait${lost}`, level: 'bad' };
  return { label: 'Ledger', value: `up to date${lost}`, level: lost ? 'warn' : 'ok' };
}
