import { type Command, InvalidArgumentError, type Option } from 'commander';
import type { Budget } from '../../core/index.js';

export interface RunOptions {
  config?: string;
  fallback?: string[];
  budget?: Budget;
  client?: string;
  agent?: string;
}

function moreTargets(text: string, earlier: string[] = []): string[] {
  const targets = text.split(',').map((target) => target.trim());
  if (targets.every((target) => /^[^\s/]+\/\S+$/.test(target))) return [...earlier, ...targets];
  throw new InvalidArgumentError('Write provider/model, as in openai/gpt-5.4.');
}

function budgetOf(text: string): Budget {
  const [, usd, per = 'day'] = /^\$?(\d*\.?\d+)(?:\/(day|week|month))?$/.exec(text) ?? [];
  if (Number(usd) > 0) return { usd: Number(usd), per: per as Budget['per'] };
  throw new InvalidArgumentError('Give dollars, such as 20, 50/week or 100/month.');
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
    .option(
      '--budget <dollars>',
      'the most that all runs together may spend in a day, or as in 50/week',
      budgetOf,
    )
    .addOption(configOption())
    .option('--client <name>', "the config's client whose limits apply, if it has several")
    .option('--agent <name>', 'the agent that the command starts, if it has another name')
    .action(async (command, args, options) => (await import('./index.js')).run(command, args, options));
}
