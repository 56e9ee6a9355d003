import { printable } from '../../../core/printable.js';
import { MEASURE_NAMES } from '../ledger/summaries.js';
import { type By, fieldsOf } from './columns.js';
import { type Group, isUnpriced, rounded } from './read.js';

type Value = string | number | null;

const FORMULA_START = /^\s*[=+\-@＝＋－＠]/;
// Where `;` is the usual separator, a spreadsheet starts a cell after one, in spite of the quotes.
const FORMULA_AFTER_SEMICOLON = /;(?=[ "]{0,256}[=+\-@])/g;

export function asJson(groups: readonly Group[], by: By): string {
  const fields = headingsOf(by);
  const lines = groups.map((group) => {
    const record: Record<string, Value> = {};
    valuesOf(group).forEach((value, index) => {
      record[fields[index] as string] = value;
    });
    return `  ${printable(JSON.stringify(record))}`;
  });
  return lines.length > 0 ? `[\n${lines.join(',\n')}\n]` : '[]';
}

export function asCsv(groups: readonly Group[], by: By): string {
  return [headingsOf(by), ...groups.map((group) => valuesOf(group).map(csvCell))].join('\n');
}

const headingsOf = (by: By) => [...fieldsOf(by), ...MEASURE_NAMES];

function valuesOf(group: Group): Value[] {
  const money = (usd: number) => (isUnpriced(group) ? null : rounded(usd));
  return [
    ...group.names.map((name) => name || null),
    ...MEASURE_NAMES.map((name) => (name.endsWith('_usd') ? money(group[name]) : group[name])),
  ];
}

function csvCell(value: Value): string {
  if (typeof value !== 'string') return String(value ?? '');
  const text = printable(value).replace(FORMULA_AFTER_SEMICOLON, ";'");
  const inert = FORMULA_START.test(text) ? `'${text}` : text;
  return /[",;]/.test(inert) ? `"${inert.replaceAll('"', '""')}"` : inert;
}
