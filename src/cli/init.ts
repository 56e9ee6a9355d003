import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { codeOf } from '../config/files.js';
import { ConfigError, DEFAULT_FILE, usualFolder } from '../config/index.js';

const TEMPLATE = `# Understudy's config. \`understudy check\` validates it, and docs/reference.md lists every key.

providers:
  claude-login:                # Claude Code's own plan, or whichever key a request comes with
    type: anthropic
    auth: caller
  openai:
    keys: "\${OPENAI_API_KEY}"  # from the environment or .env; separate several keys with commas
  # local:
  #   base_url: http://127.0.0.1:8080/v1

defaults:
  resume: true                 # finish a broken stream on whichever target can serve
  wait_out: 1h                 # if every target is down, wait for one instead of failing
  probe_idle: 1h               # try idle fallbacks with a tiny request, to find a dead key before it is needed

routes:
  "claude-*":                  # what callers put in "model"
    - claude-login/claude-*    # the first is the primary; the rest stand in for it, in order
    # - anthropic/claude-*     # the same model, on ANTHROPIC_API_KEY
    - openai/gpt-5.6-terra
  "gpt-*":
    # - chatgpt/gpt-*          # Codex's own plan, if it is signed in with ChatGPT
    - openai/gpt-*
    # - anthropic/claude-sonnet-5-6
    # - local/qwen3
  "*": [openai/*]              # any other model name goes to OpenAI as it is

ledger: usage.db               # for \`understudy usage\` and \`understudy why\`

# Callers need no key until some are listed here.
# clients:
#   web: { key: "\${WEB_KEY}" }
`;

const OBSTACLES: Readonly<Record<string, string>> = {
  EEXIST: 'it already exists. Add --force to replace it, or name another file with --config.',
  ENOENT: 'its folder does not exist. Create the folder first.',
};

export interface InitOptions {
  config?: string;
  home?: boolean;
  force?: boolean;
}

/** Writes a config to start from. */
export async function init({ config, home, force }: InitOptions = {}): Promise<void> {
  const file = config ?? (home ? usualFile() : DEFAULT_FILE);
  try {
    if (home) await mkdir(dirname(file), { recursive: true, mode: 0o700 });
    await writeFile(file, TEMPLATE, { flag: force ? 'w' : 'wx' });
  } catch (error) {
    const code = codeOf(error);
    const cause = OBSTACLES[code] ?? `it cannot be written (${code}). Name another file with --config.`;
    throw new ConfigError(`${file}: ${cause}`);
  }
  const flag = config === undefined || config === DEFAULT_FILE ? '' : ` --config ${file}`;
  console.log(
    `Wrote ${file}. Set OPENAI_API_KEY, in the environment or in ${join(dirname(file), '.env')}, then run \`understudy run${flag} -- claude\` or \`understudy serve${flag}\`.`,
  );
}

function usualFile(): string {
  const folder = usualFolder(process.env);
  if (folder) return join(folder, DEFAULT_FILE);
  throw new ConfigError(
    'There is no home folder. Set HOME or UNDERSTUDY_HOME, or name a file with --config.',
  );
}
