import { type Command, InvalidArgumentError, type Option } from 'commander';

export interface RunOptions {
  config?: string;
  fallback?: string[];
  budget?: number;
  client?: string;
  agent?: string;
}

function moreTargets(text: string, earlier: string[] = []): string[] {
  const targets = text.split(',').map((target) => target.trim());
  if (targets.every((target) => /^[^\s/]+\/\S+$/.test(target))) return [...earlier, ...targets];
  throw new InvalidArgumentError('Write provider/model, as in openai/gpt-5.4.');
}

function amount(text: string): number {
  const usd = /^\$?\d*\.?\d+$/.test(text) ? Number(text.replace('$', '')) : 0;
  if (usd > 0) return usd;
  throw new InvalidArgumentError('Give a number of dollars, such as 20 or 2.50.');
}

export function addRunCommand(program: Command, configOption: () => Option): void {
  program
    // Whatever follows the agent's name is the agent's, even where the `--` was left out.
    .enablePositionalOptions()
    .command('run')
    .passThroughOptions()
    .description('run a coding agent, or any program, behind a proxy that lasts as long as it does')
    .usage('[options] -- <command> [args...]')
    .argument('<command>', 'such as claude or codex')
    .argument('[args...]', "the command's own arguments")
    .option(
      '--fallback <target>',
      'a provider/model to fall back on; repeat it for more (default: the vendors whose keys are set)',
      moreTargets,
    )
    .option('--budget <dollars>', 'the most that all runs together may spend in a day, in UTC', amount)
    .addOption(configOption())
    .option('--client <name>', "the config's client whose limits apply, if it has several")
    .option('--agent <name>', 'the agent that the command starts, if it has another name')
    .action(async (command, args, options) => (await import('./index.js')).run(command, args, options));
}
