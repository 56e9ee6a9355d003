import { ConfigError } from '../../../config/index.js';
import { valueAt } from '../../../config/tree.js';
import { forwardHeaders } from '../../../config/values.js';
import type { Env } from '../../../config/variables.js';
import { objectOr, parseJson } from '../../../core/index.js';
import { baseUrlOf } from '../addresses.js';
import { KEY_HEADER } from '../gate.js';
import { type Launch, readAgentsFile, type Setup } from './agent.js';

const CLOUDS = ['CLAUDE_CODE_USE_BEDROCK', 'CLAUDE_CODE_USE_VERTEX', 'CLAUDE_CODE_USE_FOUNDRY'];

export async function setUpClaudeCode({ args, env: real }: Launch): Promise<Setup> {
  // A project's settings are not read, since only Claude Code knows whether the user trusts that project.
  const settings = parseJson(await readAgentsFile(real, 'CLAUDE_CONFIG_DIR', '.claude', 'settings.json'));
  const saved = objectOr(valueAt(settings, ['env'])) as Env;
  const env = { ...real, ...saved };
  const cloud = CLOUDS.find((name) => /^(?:1|true)$/i.test(String(env[name])));
  if (cloud)
    throw new ConfigError(
      `With ${cloud}, Claude Code would bypass the proxy. Unset it, and put that cloud in a config.`,
    );
  if (saved.ANTHROPIC_BASE_URL && saved.ANTHROPIC_CUSTOM_HEADERS)
    throw new ConfigError(
      "Move ANTHROPIC_CUSTOM_HEADERS from Claude Code's settings.json to the environment.",
    );

  const headerLines = env.ANTHROPIC_CUSTOM_HEADERS?.split('\n') ?? [];
  const headers = headerLines.flatMap(
    (line) => forwardHeaders.safeParse([line.split(':')[0]?.trim()]).data ?? [],
  );
  return {
    primaries: [{ vendor: 'anthropic', baseUrl: baseUrlOf('anthropic', env.ANTHROPIC_BASE_URL), headers }],
    point({ url, origin, key, wantsCredential }) {
      // Any key would replace its login, so it is given one only if the config has no use for that.
      const needsKey = !wantsCredential('anthropic') && !env.ANTHROPIC_API_KEY && !env.ANTHROPIC_AUTH_TOKEN;
      const variables = { ANTHROPIC_BASE_URL: url, ...(needsKey && { ANTHROPIC_AUTH_TOKEN: key }) };
      if (!saved.ANTHROPIC_BASE_URL) return { env: variables };
      // Its settings outrank the environment, and only a flag outranks them.
      return {
        env: { ...variables, ANTHROPIC_CUSTOM_HEADERS: [...headerLines, `${KEY_HEADER}: ${key}`].join('\n') },
        args: ['--settings', JSON.stringify({ env: { ANTHROPIC_BASE_URL: origin } }), ...args],
      };
    },
  };
}
