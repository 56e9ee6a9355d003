import { type Command, InvalidArgumentError, Option } from 'commander';
import { type By, COLUMNS, type Column } from '../features/spend/report/columns.js';

function columns(text: string): By {
  const names = [...new Set(text.split(',').map((name) => name.trim()))] as Column[];
  if (names.every((name) => COLUMNS.includes(name))) return names;
  throw new InvalidArgumentError(`Allowed choices are ${COLUMNS.join(', ')}. Join several with commas.`);
}

/** The commands that read the ledger. Each one's code is loaded only when it runs. */
export function addLedgerCommands(program: Command, configOption: () => Option): void {
  program
    .command('usage')
    .description('report what was spent and which requests were saved, from the ledger')
    .argument('[ledgers...]', "ledger files to add up (default: the config's)")
    .addOption(configOption())
    .option('--since <when>', 'a duration such as 7d, or a date (default: 30 days before the end)')
    .option('--until <when>', 'the same, for the end, which is left out (default: now)')
    .addOption(new Option('--month <month>', 'a month in UTC, such as 2026-11').conflicts(['since', 'until']))
    .addOption(
      new Option('--by <columns>', `what to group by, joined with commas: ${COLUMNS.join(', ')}`)
        .argParser(columns)
        .default(['model'], 'model'),
    )
    .addOption(new Option('--json', 'print an array of rows').conflicts('csv'))
    .option('--csv', 'print CSV that is safe to open in a spreadsheet')
    .action(async (ledgers, options) => (await import('./usage.js')).usage(ledgers, options));

  program
    .command('why')
    .description('say what happened to a request or a session, from the ledger or the running proxy')
    .argument('[id]', "a request's x-request-id, or a session as `usage --by session` prints it")
    .argument('[ledgers...]', "ledger files to search (default: the config's)")
    .addOption(configOption())
    .option(
      '--url <url>',
      'ask only the proxy at this address (default: the ledger, then UNDERSTUDY_URL or http://127.0.0.1:4000)',
    )
    .option('--key <key>', "that proxy's admin key (default: the config's admin_key)")
    .option('--last', 'explain the latest request, in place of an id')
    .option('--json', 'print the history as JSON')
    .action(async (id, ledgers, options) => (await import('./why/index.js')).why(id, ledgers, options));
}
