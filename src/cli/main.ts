#!/usr/bin/env node
import { Argument, Command, InvalidArgumentError, Option } from 'commander';
import { ConfigError } from '../config/problems.js';
import { MAX_TIMER_MS, measure, TIME_UNITS } from '../config/units.js';
import { VERSION } from '../version.js';
import { addLedgerCommands } from './ledger-commands.js';
import { addRehearse } from './rehearse/command.js';
import { addRunCommand } from './run/command.js';

const MAX_WORKERS = 64;

function workerCount(text: string): number {
  if (!/^[1-9]\d*$/.test(text) || Number(text) > MAX_WORKERS)
    throw new InvalidArgumentError(`Give a number from 1 to ${MAX_WORKERS}.`);
  return Number(text);
}

function portNumber(text: string): number {
  if (!/^\d{1,5}$/.test(text) || Number(text) > 65535)
    throw new InvalidArgumentError('Give a number from 0 to 65535.');
  return Number(text);
}

function milliseconds(text: string): number {
  const ms = measure(text, TIME_UNITS);
  if (!ms || ms >= MAX_TIMER_MS) throw new InvalidArgumentError('Give a duration such as 20s or 500ms.');
  return ms;
}

const configOption = () =>
  new Option('-c, --config <file>', 'the config file (default: understudy.yaml, here or in ~/.understudy)');
const configArgument = () => new Argument('[file]', 'the same as --config');
const portOption = () =>
  new Option('-p, --port <number>', 'the port to listen on').argParser(portNumber).default(4000);
const hostOption = () => new Option('--host <address>', 'the address to listen on').default('127.0.0.1');
const anonymousOption = () => new Option('--allow-anonymous', 'serve with no client keys beyond loopback');

const program = new Command('understudy')
  .description('An OpenAI-compatible proxy that gives the whole answer, or an error that says why.')
  .version(VERSION)
  .showHelpAfterError('Add --help for the usage.');

// Each command's code is loaded only when it runs.
addRunCommand(program, configOption);

program
  .command('demo')
  .description('watch the proxy ride out failures of two simulated providers; needs no key')
  .addOption(portOption())
  .addOption(hostOption())
  .addOption(anonymousOption())
  .action(async (options, command) => {
    const portIsDefault = command.getOptionValueSource('port') === 'default';
    await (await import('./demo/index.js')).demo({ ...options, portIsDefault });
  });

program
  .command('serve')
  .description('run the proxy')
  .argument(
    '[targets...]',
    'a chain to serve under any model name, such as openai/gpt-5.4 anthropic/claude-sonnet-5-5',
  )
  .addOption(configOption())
  .addOption(portOption())
  .addOption(hostOption())
  .addOption(anonymousOption())
  .option('--workers <number>', 'how many processes serve the port, each on one core', workerCount, 1)
  .option('--watch', 'reload when the config or .env changes, as on SIGHUP')
  .addOption(
    new Option('--log-level <level>', 'the least that is logged')
      .choices(['info', 'warn', 'error', 'silent'])
      .default('info'),
  )
  .action(async (targets, options) => (await import('./serve.js')).serve(targets, options));

program
  .command('init')
  .description('write a short, commented config for coding agents')
  .addArgument(configArgument())
  .addOption(configOption())
  .addOption(new Option('--home', 'write it in ~/.understudy, for use from any folder').conflicts('config'))
  .option('--force', 'overwrite the file if it exists')
  .action(async (config, options) => (await import('./init.js')).init({ config, ...options }));

program
  .command('check')
  .description("validate a config, and print each route's chain")
  .addArgument(configArgument())
  .addOption(configOption())
  .option('--schema', 'print the JSON Schema of the config, for editors')
  .action(async (config, options) => (await import('./check.js')).check({ config, ...options }));

program
  .command('import')
  .description("print a config made from LiteLLM's, and list what could not be carried over")
  .argument('<file>', "LiteLLM's config")
  .action(async (file) => (await import('./import/index.js')).importConfig(file));

program
  .command('key')
  .description('print a new key for a client and its hash, or sign a token for an end user')
  .option('--sign <user>', "print a token for this end user, signed with a client's jwt secret")
  .option('--client <name>', 'the client to sign for, if several have a secret')
  .option('--expires <duration>', 'how long the token lasts (default: 1h)')
  .option('--routes <names>', 'the only routes that it may use, with commas between')
  .option('--budget <usd/period>', 'the most that its user may spend, such as 5/month')
  .addOption(configOption())
  .action(async (options) => (await import('./key.js')).key(options));

program
  .command('doctor')
  .description('try every key on every target with the smallest request, and say what to mend')
  .argument('[targets...]', 'a chain to try as well, as for serve')
  .addOption(configOption())
  .addOption(
    new Option('--timeout <duration>', 'how long each request may take')
      .argParser(milliseconds)
      .default(20_000, '20s'),
  )
  .option('--json', 'print the findings as JSON')
  .action(async (targets, options) => (await import('./doctor/index.js')).doctor(targets, options));

addRehearse(program, configOption(), milliseconds);

program
  .command('replay')
  .description('send a recorded request again, and show the two outcomes side by side')
  .argument('<file>', "the recorder's file")
  .requiredOption('--id <id>', "the request's x-request-id")
  .option('--route <name>', 'the route to send it to (default: the same one)')
  .addOption(configOption())
  .option('--url <url>', 'send it to this running proxy, instead of serving it here')
  .option('--key <key>', 'a client key of the proxy at --url')
  .option('--json', 'print the two outcomes as JSON')
  .action(async (file, options) => (await import('./replay.js')).replay(file, options));

program
  .command('status')
  .description("print what a running proxy's status page shows")
  .addOption(new Option('--line', 'print one line, for a status bar').conflicts('json'))
  .option('--json', 'print /status.json')
  .option('--url <url>', "the proxy's address (default: UNDERSTUDY_URL, then http://127.0.0.1:4000)")
  .option('--key <key>', "its admin key (default: the config's admin_key)")
  .addOption(configOption())
  .action(async (options) => (await import('./status.js')).status(options));

addLedgerCommands(program, configOption);

try {
  await program.parseAsync();
} catch (error) {
  if (!(error instanceof ConfigError)) throw error;
  console.error(error.message);
  process.exit(1);
}
