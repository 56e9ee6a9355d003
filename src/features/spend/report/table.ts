import { printable } from '../../../core/printable.js';
import { FOR_EVER, type Period, timestamp } from '../calendar.js';
import { dollars } from '../dollars.js';
import { type By, fieldsOf } from './columns.js';
import { type Group, isUnpriced, type Sums, totalOf } from './read.js';

const MAX_ROWS = 50;
const MAX_NAME = 48;
const BAR_WIDTH = 20;
const EIGHTHS = ['', '▏', '▎', '▍', '▌', '▋', '▊', '▉'];
const HEADINGS = ['requests', 'saved', 'attempts', 'tokens in', 'tokens out', 'recovery', 'cost'];

const count = new Intl.NumberFormat('en-US', { maximumFractionDigits: 0 }).format;

export function asTable(groups: readonly Group[], by: By, { start, end }: Period): string {
  const span = timestamp(start) + (end === FOR_EVER ? '' : `, until ${timestamp(end)}`);
  if (groups.length === 0) return `Nothing was used since ${span}.`;
  const shown = by[0] === 'day' ? groups : groups.slice(0, MAX_ROWS);
  const others = groups.slice(shown.length);
  const total = totalOf(groups);
  const dearest = Math.max(...shown.map(({ cost_usd }) => cost_usd));
  const blanks = by.slice(1).map(() => '');
  const rows = [
    [...by, ...HEADINGS],
    ...shown.map((group) => cellsOf(namesOf(group, by), group)),
    ...(others.length > 0 ? [cellsOf([`(${count(others.length)} more)`, ...blanks], totalOf(others))] : []),
    cellsOf(['total', ...blanks], total),
  ];
  const bars = ['', ...shown.map(({ cost_usd }) => bar(cost_usd, dearest))];
  const lines = aligned(rows, by.length).map((line, index) => `${line}  ${bars[index] ?? ''}`.trimEnd());
  return [`Since ${span}`, '', ...lines, '', ...notesOn(total)].join('\n').trimEnd();
}

function namesOf({ names }: Group, by: By): string[] {
  const left = [...names];
  return by.map((column) => shortened(left.splice(0, fieldsOf([column]).length).join('/') || '(none)'));
}

function shortened(name: string): string {
  const characters = [...printable(name)];
  return characters.length > MAX_NAME
    ? `${characters.slice(0, MAX_NAME - 1).join('')}…`
    : characters.join('');
}

function cellsOf(names: readonly string[], sums: Sums): string[] {
  const counts = [sums.requests, sums.saved, sums.attempts, sums.prompt_tokens, sums.completion_tokens].map(
    count,
  );
  if (isUnpriced(sums)) return [...names, ...counts, '', 'unpriced'];
  const about = sums.estimated_usd > 0 ? '~' : '';
  const more = sums.unpriced_tokens + sums.unpriced_attempts > 0 ? '+' : '';
  return [...names, ...counts, dollars(sums.recovery_usd), about + dollars(sums.cost_usd) + more];
}

function aligned(rows: readonly string[][], nameColumns: number): string[] {
  const widths = (rows[0] ?? []).map((_, column) => Math.max(...rows.map((row) => row[column]?.length ?? 0)));
  const pad = (cell: string, column: number) =>
    column < nameColumns ? cell.padEnd(widths[column] ?? 0) : cell.padStart(widths[column] ?? 0);
  return rows.map((row) => row.map(pad).join('  '));
}

function bar(usd: number, dearest: number): string {
  const eighths = usd > 0 ? Math.ceil((usd / dearest) * BAR_WIDTH * 8) : 0;
  return '█'.repeat(eighths >> 3) + EIGHTHS[eighths % 8];
}

function notesOn(total: Sums): string[] {
  const { requests, saved, cost_usd, recovery_usd, estimated_usd, estimated_tokens } = total;
  const { unpriced_tokens, unpriced_attempts } = total;
  const share = ((100 * recovery_usd) / cost_usd).toFixed(1);
  return [
    saved > 0 && `Saved: ${count(saved)} of ${count(requests)} requests, answered in spite of a failure.`,
    cost_usd > 0 && `Recovery cost ${dollars(recovery_usd)}, ${share}% of the total.`,
    estimated_usd > 0 &&
      `~ ${dollars(estimated_usd)} of the total is an estimate, for want of a listed price or of reported usage.`,
    estimated_tokens > 0 &&
      `${count(estimated_tokens)} tokens are estimates, where a provider reported no usage.`,
    unpriced_attempts > 0 &&
      `+ Something that ${count(unpriced_attempts)} of the attempts used is unpriced, and in no cost above.`,
    unpriced_tokens > 0 &&
      `${count(unpriced_tokens)} tokens are unpriced, and in no cost above. Give their targets a \`price\`.`,
  ].filter((note) => note !== false);
}
