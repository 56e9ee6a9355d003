#!/usr/bin/env node
import { createRequire } from 'node:module';
import { Command, InvalidArgumentError, Option } from 'commander';
import { ConfigError } from '../config/index.js';

const { version } = createRequire(import.meta.url)('understudy-proxy/package.json');

function portNumber(text: string): number {
  if (!/^\d{1,5}$/.test(text) || Number(text) > 65535)
    throw new InvalidArgumentError('Give a number from 0 to 65535.');
  return Number(text);
}

const configOption = () => new Option('-c, --config <file>', 'the config file (default: understudy.yaml)');
const portOption = () =>
  new Option('-p, --port <number>', 'the port to listen on').argParser(portNumber).default(4000);

const program = new Command('understudy')
  .description('An OpenAI-compatible proxy that gives the whole answer, or an error that says why.')
  .version(version)
  .showHelpAfterError('Add --help for the usage.');

// Each command's code is loaded only when it runs.
program
  .command('serve')
  .description('run the proxy')
  .argument(
    '[targets...]',
    'a chain to serve under any model name, such as openai/gpt-4.1 groq/llama-3.3-70b-versatile',
  )
  .addOption(configOption())
  .addOption(portOption())
  .option('--host <address>', 'the address to listen on', '127.0.0.1')
  .option('--allow-anonymous', 'serve with no client keys beyond loopback')
  .option('--watch', 'reload when the config or .env changes, as on SIGHUP')
  .addOption(
    new Option('--log-level <level>', 'the least that is logged')
      .choices(['info', 'warn', 'error', 'silent'])
      .default('info'),
  )
  .action(async (targets, options) => (await import('./serve.js')).serve(targets, options));

program
  .command('init')
  .description('write a short, commented config')
  .addOption(configOption())
  .option('--force', 'overwrite the file if it exists')
  .action(async (options) => (await import('./init.js')).init(options));

program
  .command('check')
  .description("validate a config, and print each route's chain")
  .addOption(configOption())
  .option('--schema', 'print the JSON Schema of the config, for editors')
  .action(async (options) => (await import('./check.js')).check(options));

program
  .command('usage')
  .description('report what was spent, from the ledger')
  .argument('[ledgers...]', "ledger files to add up (default: the config's)")
  .addOption(configOption())
  .option('--since <when>', 'a duration such as 7d, or a date', '30d')
  .addOption(
    new Option('--by <column>', 'what to group by')
      .choices(['client', 'route', 'model', 'day', 'session'])
      .default('model'),
  )
  .addOption(new Option('--json', 'print an array of rows').conflicts('csv'))
  .option('--csv', 'print CSV that is safe to open in a spreadsheet')
  .action(async (ledgers, options) => (await import('./usage.js')).usage(ledgers, options));

try {
  await program.parseAsync();
} catch (error) {
  if (!(error instanceof ConfigError)) throw error;
  console.error(error.message);
  process.exit(1);
}
