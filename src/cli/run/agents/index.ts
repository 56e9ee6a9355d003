// The table of the agents that `run` knows.
import { parse } from 'node:path';
import { ConfigError } from '../../../config/index.js';
import { suggest } from '../../../config/problems.js';
import type { Agent } from './agent.js';
import { setUpClaudeCode } from './claude-code.js';
import { setUpCodex } from './codex.js';
import { setUpHermes } from './hermes.js';
import { sdksOf, setUpCopilot, setUpGeminiCli, setUpQwenCode } from './sdks.js';

const PROMPT = /^(?:-p|--prompt)(?:=|$)/;
const everySdk = sdksOf('openai', 'anthropic', 'gemini');

/** Each is listed under the name of its command. */
const AGENTS = new Map<string, Agent>(
  Object.entries({
    claude: { name: 'Claude Code', unattended: /^(?:-p|--print)$/, setUp: setUpClaudeCode },
    codex: {
      name: 'Codex',
      unattended: /^(?:exec|e|review)$/,
      // Codex stops at a prompt that is too long for a fallback, where the others shorten it themselves.
      defaults: { compression: 'extractive' },
      setUp: setUpCodex,
    },
    opencode: { name: 'opencode', unattended: /^run$/, setUp: sdksOf('openai', 'anthropic') },
    qwen: { name: 'Qwen Code', unattended: PROMPT, setUp: setUpQwenCode },
    copilot: { name: "Copilot's CLI", unattended: PROMPT, setUp: setUpCopilot },
    hermes: { name: 'Hermes Agent', unattended: /^(?:-z|--oneshot|-q|--query|gateway)$/, setUp: setUpHermes },
    aider: { name: 'aider', unattended: /^(?:-m|-f|--msg|--message)/, setUp: sdksOf('openai', 'anthropic') },
    gemini: { name: 'Gemini CLI', unattended: PROMPT, setUp: setUpGeminiCli },
  } satisfies Record<string, Agent>),
);

/** The agent that `--agent` names, or else the command does. Any other program is taken to use the vendors' SDKs. */
export function agentFor(command: string, named: string | undefined): Agent {
  const { name, base } = parse(command);
  const agent = AGENTS.get(named ?? name);
  if (agent || named === undefined) return agent ?? { name: base, setUp: everySdk };
  throw new ConfigError(`--agent: no agent has that name. ${suggest(named, [...AGENTS.keys()])}`);
}
