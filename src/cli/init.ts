import { writeFile } from 'node:fs/promises';
import { codeOf } from '../config/files.js';
import { ConfigError, DEFAULT_FILE } from '../config/index.js';

const TEMPLATE = `# Understudy's config. \`understudy check\` validates it, and docs/reference.md lists every key.

providers:
  openai:
    keys: "\${OPENAI_API_KEY}"  # from the environment or .env; separate several keys with commas
  # anthropic:
  #   keys: "\${ANTHROPIC_API_KEY}"
  # local:
  #   base_url: http://127.0.0.1:8080/v1

routes:
  gpt-4.1:                     # what callers put in "model"
    targets:                   # the first is the primary; the rest stand in for it, in order
      - openai/gpt-4.1
      - openai/gpt-4.1-mini
      # - anthropic/claude-sonnet-5-5
      # - local/qwen3
    # resume: true             # finish a broken stream on whichever target can serve
  "*": [openai/*]              # any other model name goes to OpenAI as it is

# Callers need no key until some are listed here.
# clients:
#   web: { key: "\${WEB_KEY}" }
`;

const OBSTACLES: Readonly<Record<string, string>> = {
  EEXIST: 'it already exists. Add --force to replace it, or name another file with --config.',
  ENOENT: 'its folder does not exist. Create the folder first.',
};

/** Writes a config to start from. */
export async function init(options: { config?: string; force?: boolean } = {}): Promise<void> {
  const file = options.config ?? DEFAULT_FILE;
  try {
    await writeFile(file, TEMPLATE, { flag: options.force ? 'w' : 'wx' });
  } catch (error) {
    const code = codeOf(error);
    const cause = OBSTACLES[code] ?? `it cannot be written (${code}). Name another file with --config.`;
    throw new ConfigError(`${file}: ${cause}`);
  }
  const serve = file === DEFAULT_FILE ? 'understudy serve' : `understudy serve --config ${file}`;
  console.log(`Wrote ${file}. Set OPENAI_API_KEY, in the environment or in .env, then run \`${serve}\`.`);
}
