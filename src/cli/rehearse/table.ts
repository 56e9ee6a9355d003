// A rehearsal's output for people: a table that grows as results come, and then notes and a verdict.
import { paint } from '../paint.js';
import type { Role } from './cast.js';
import type { Result, Review, Status } from './result.js';
import { TASKS } from './tasks/index.js';

const CELLS: Record<Status, readonly [text: string, style: Parameters<typeof paint>[0]]> = {
  ok: ['ok', 'green'],
  absent: ['no', 'yellow'],
  failed: ['FAIL', 'red'],
  error: ['ERROR', 'red'],
  ruled_out: ['off', 'dim'],
  not_tried: ['-', 'dim'],
  over_budget: ['-', 'dim'],
};
const GAP = '  ';

const widest = (texts: readonly string[]) => Math.max(...texts.map(({ length }) => length));
const MIN_CELL = widest(Object.values(CELLS).map(([text]) => text));

export class Table {
  private readonly widths: number[];
  private speed: Result['speed'];

  constructor(cast: readonly Role[], dialects: readonly string[]) {
    const columns = [
      ['ROUTE', ...cast.map(({ route }) => route.name)],
      ['TARGET', ...cast.map(({ target }) => target.id)],
      ['FROM', ...dialects],
    ];
    this.widths = columns.map(widest);
  }

  heading(): string {
    const abilities = TASKS.map(({ ability }) => ability.toUpperCase().padEnd(MIN_CELL) + GAP);
    return `${paint('bold', `${this.start('ROUTE', 'TARGET', 'FROM')}${abilities.join('')}SPEED`)}\n`;
  }

  untried({ route, target }: Role): string {
    return `${this.start(route.name, target.id, '-')}${paint('dim', 'not tried')}\n`;
  }

  /** A result's cell, after the start of its row if it is the first, and with the end if it is the last. */
  cell({ route, target }: Role, { ability, dialect, status, needed, speed }: Result): string {
    const isFirst = ability === TASKS[0]?.ability;
    if (isFirst) this.speed = speed;
    const [text, style] = CELLS[status];
    const marked = (needed?.length ? `${text}*` : text).padEnd(Math.max(MIN_CELL, ability.length));
    const start = isFirst ? this.start(route.name, target.id, dialect) : '';
    const end = ability === TASKS.at(-1)?.ability ? `${speedInWords(this.speed)}\n` : '';
    return start + paint(style, marked) + GAP + end;
  }

  private start(...cells: string[]): string {
    return cells.map((cell, column) => cell.padEnd(this.widths[column] ?? 0) + GAP).join('');
  }
}

function speedInWords(speed: Result['speed']): string {
  if (!speed) return '-';
  const { first_token_ms, tokens_per_second } = speed;
  return `${first_token_ms} ms${tokens_per_second ? `, then ${tokens_per_second} tokens/s` : ''}`;
}

/** A target's verdict, and under it each thing that was found, once. */
export function notesOn(review: Review): string {
  const { route, target, note, results } = review;
  const findings = new Map<string, Result[]>();
  for (const result of results)
    for (const finding of findingsIn(result))
      findings.set(finding, [...(findings.get(finding) ?? []), result]);
  const dialectsIn = (some: readonly Result[]) => [...new Set(some.map(({ dialect }) => dialect))];
  const lines = [...findings].flatMap(([finding, found]) => {
    const abilities = [...new Set(found.map(({ ability }) => ability))].join(', ');
    const dialects = dialectsIn(found);
    const from = dialects.length < dialectsIn(results).length ? `, from ${dialects.join(' and ')}` : '';
    const { words, http_status, advice, problem } = found[0] as Result;
    const isProblem = problem !== undefined && finding.includes(problem);
    return [
      `  ${abilities}${from}: ${finding}`,
      isProblem && words && paint('dim', `    ↳ ${http_status ? `${http_status}: ` : ''}${words}`),
      isProblem && advice && `    ${advice}`,
    ];
  });
  const heading = paint('bold', `${target}, on ${route}, ${verdictOn(review)}`);
  return [heading, note && `  ${note}`, ...lines].filter(Boolean).join('\n');
}

function findingsIn({ status, fault, problem, needed = [] }: Result): string[] {
  const blame = status === 'failed' || status === 'error' ? ` The ${fault} is at fault.` : '';
  return [...(problem ? [problem + blame] : []), ...needed.map((need) => `It needed ${need}.`)];
}

function verdictOn({ is_primary, can_stand_in, gaps, results }: Review): string {
  if (can_stand_in === undefined) return results.length > 0 ? 'was not tried to the end.' : 'was not tried.';
  if (is_primary)
    return can_stand_in ? 'is the primary.' : `is the primary, and had errors: ${gaps.join(', ')}.`;
  return can_stand_in ? 'can stand in.' : `cannot stand in: ${gaps.join(', ')}.`;
}
