import { paint } from '../paint.js';
import type { Finding } from './finding.js';

const HEADINGS = ['TARGET', 'KEY', 'REASON', 'TIME', 'WHAT TO DO'];
const REASON_COLUMN = HEADINGS.indexOf('REASON');
const TIME_COLUMN = HEADINGS.indexOf('TIME');

/** A row for each finding, with the provider's own words under it. */
export function tableOf(findings: readonly Finding[]): string {
  const rows = [HEADINGS, ...findings.map(cellsOf)];
  const widths = HEADINGS.map((_, column) => Math.max(...rows.map((row) => row[column]?.length ?? 0)));
  const lineOf = (cells: string[], colour?: 'red' | 'green') =>
    cells
      .map((cell, column) => cell[column === TIME_COLUMN ? 'padStart' : 'padEnd'](widths[column] ?? 0))
      .map((cell, column) => (colour && column === REASON_COLUMN ? paint(colour, cell) : cell))
      .join('  ')
      .trimEnd();

  const lines = findings.flatMap((finding) => {
    const { fault, reason, status, message } = finding;
    const line = lineOf(cellsOf(finding), fault ? 'red' : reason === 'ok' ? 'green' : undefined);
    return message ? [line, paint('dim', `  ↳ ${status ? `${status}: ` : ''}${message}`)] : [line];
  });
  return [paint('bold', lineOf(HEADINGS)), ...lines].join('\n');
}

function cellsOf({
  target,
  endpoint = 'chat',
  key = '-',
  key_number,
  reason,
  ms,
  advice = '',
}: Finding): string[] {
  return [
    endpoint === 'chat' ? target : `${target} (${endpoint})`,
    key_number ? `#${key_number} ${key}` : key,
    reason,
    ms === undefined ? '-' : `${ms} ms`,
    advice,
  ];
}

export function verdictOf(findings: readonly Finding[]): string {
  const untried = findings.filter(({ reason }) => reason === 'not_tried').length;
  const tried = findings.length - untried;
  const faults = findings.filter(({ fault }) => fault).length;
  if (tried === 0) return 'Nothing was tried, since no target both names a model and has a key.';
  return `${tried - faults} ok, ${faults} at fault${untried > 0 ? `, ${untried} not tried` : ''}.`;
}
