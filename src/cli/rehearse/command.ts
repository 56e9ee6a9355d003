import { type Command, InvalidArgumentError, Option } from 'commander';

/** An option that may be repeated, or given a list with commas. */
const names = (text: string, earlier: string[] = []) => [
  ...earlier,
  ...text.split(',').map((name) => name.trim()),
];

function usd(text: string): number {
  if (/^\d*\.?\d+$/.test(text)) return Number(text);
  throw new InvalidArgumentError('Give a number of dollars, such as 0.50.');
}

/** The command's code is loaded only when it runs. */
export function addRehearse(
  program: Command,
  configOption: Option,
  milliseconds: (text: string) => number,
): void {
  program
    .command('rehearse')
    .description("take each target through an agent's tasks, and say whether it can stand in for its primary")
    .argument('[route]', 'a route, or a model name as a caller would send it (default: every route)')
    .addOption(configOption)
    .option('--dialect <names>', "the callers' dialects, such as chat,messages (default: all)", names)
    .option('--model <names>', 'the model names to try pattern routes with, joined with commas', names)
    .option('--max-usd <dollars>', 'the most to spend', usd, 1)
    .addOption(
      new Option('--timeout <duration>', 'how long each request may take')
        .argParser(milliseconds)
        .default(120_000, '2m'),
    )
    .option('--json', "print the results as JSON, with no key and none of a provider's text")
    .action(async (route, options) => (await import('./index.js')).rehearse(route, options));
}
