// The real clients, as processes with no variables but their own, a scratch home and dummy keys.
import { once } from 'node:events';
import { copyFileSync, existsSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished } from 'vitest';
import { scratchFolder, startProgram } from '../support/process.js';
import { OPENING } from './task.js';

/** The folder where `.ci/run` installed them. Without it the tests skip, and say so; in CI they fail. */
export const MODULES = findModules();

function findModules() {
  const folder = process.env.UNDERSTUDY_TEST_CLIENTS;
  const modules = folder && join(folder, 'node_modules');
  if (modules && existsSync(modules)) return modules;
  const problem = 'UNDERSTUDY_TEST_CLIENTS does not name a folder where they are installed';
  if (process.env.CI) throw new Error(`CI must run the tests of the real clients, and ${problem}.`);
  console.warn(`Skipping the tests of the real clients: ${problem}.`);
  return undefined;
}

// The command-line clients would go on asking for minutes.
const RETRIES = 1;

function codex({ url, home, model, prompt, resumes, patienceMs = 300_000, settings = '' }) {
  mkdirSync(join(home, '.codex'), { recursive: true });
  writeFileSync(
    join(home, '.codex/config.toml'),
    `model = "${model}"
    model_provider = "understudy"
    sandbox_mode = "workspace-write"
    check_for_update_on_startup = false
    analytics.enabled = false
    feedback.enabled = false
    features = { plugins = false, apps = false }
    ${settings}

    [model_providers.understudy]
    name = "Understudy"
    base_url = "${url}/v1"
    env_key = "UNDERSTUDY_KEY"
    request_max_retries = ${RETRIES}
    stream_max_retries = ${RETRIES}
    stream_idle_timeout_ms = ${patienceMs}`,
  );
  const args = ['exec', '--skip-git-repo-check', ...(resumes ? ['resume', '--last'] : []), prompt];
  return {
    command: [process.execPath, join(MODULES, '@openai/codex/bin/codex.js'), ...args],
    env: { UNDERSTUDY_KEY: 'dummy' },
  };
}

function claudeCode({ url, model, prompt, resumes, patienceMs = 300_000 }) {
  const binary = join(MODULES, `@anthropic-ai/claude-code-${process.platform}-${process.arch}/claude`);
  const flags = [
    '--model',
    model,
    '--allowedTools',
    'Bash(sh stamp.sh:*)',
    ...(resumes ? ['--continue'] : []),
  ];
  return {
    command: [binary, '-p', prompt, ...flags],
    env: {
      ANTHROPIC_BASE_URL: url,
      ANTHROPIC_API_KEY: 'dummy',
      API_TIMEOUT_MS: String(patienceMs),
      CLAUDE_CODE_MAX_RETRIES: String(RETRIES),
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
      DISABLE_TELEMETRY: '1',
      DISABLE_AUTOUPDATER: '1',
    },
  };
}

export const GEMINI_SETTINGS = {
  security: { auth: { selectedType: 'gemini-api-key' } },
  privacy: { usageStatisticsEnabled: false },
  telemetry: { enabled: false },
  general: { maxAttempts: RETRIES + 1, enableAutoUpdate: false, enableAutoUpdateNotification: false },
  tools: { useRipgrep: false },
};

function geminiCli({ url, home, model, prompt }) {
  mkdirSync(join(home, '.gemini'), { recursive: true });
  writeFileSync(join(home, '.gemini/settings.json'), JSON.stringify(GEMINI_SETTINGS));
  const script = join(MODULES, '@google/gemini-cli/bundle/gemini.js');
  return {
    command: [process.execPath, script, '-m', model, '--yolo', '-p', prompt],
    env: { ...googleEnv(url), GEMINI_CLI_TRUST_WORKSPACE: 'true', GEMINI_CLI_NO_RELAUNCH: 'true' },
    // It prints the text of every turn.
    answerIn: (printed) => printed.split(OPENING).at(-1).trim(),
  };
}

const googleEnv = (url) => ({ GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: 'dummy' });

/** Google's SDK is among the project's own packages, so this program runs where it is. */
const googleSdk = ({ url, model, prompt }) => ({
  command: [process.execPath, fileURLToPath(new URL('programs/google.mjs', import.meta.url)), model, prompt],
  env: googleEnv(url),
});

/** One of `programs/`, copied to where its imports resolve. */
export const program =
  (file, ...args) =>
  ({ url, home, model, prompt }) => {
    copyFileSync(new URL(`programs/${file}`, import.meta.url), join(home, file));
    symlinkSync(MODULES, join(home, 'node_modules'));
    return {
      command: [process.execPath, join(home, file), model, prompt, ...args],
      env: {
        OPENAI_BASE_URL: `${url}/v1`,
        OPENAI_API_KEY: 'dummy',
        OPENAI_AGENTS_DISABLE_TRACING: '1',
        ANTHROPIC_BASE_URL: `${url}/v1`,
        ANTHROPIC_API_KEY: 'dummy',
      },
    };
  };

/** Each has a route named `model`, from a vendor of its own dialect to another. */
export const CLIENTS = {
  Codex: { launch: codex, model: 'gpt-5.5', vendors: ['responses', 'anthropic'] },
  'Claude Code': {
    launch: claudeCode,
    model: 'claude-sonnet-4-6',
    vendors: ['anthropic', 'responses'],
    // It shows its own words for an error in mid-stream.
    complaint: /API Error: .* may be incomplete/,
  },
  'Gemini CLI': {
    launch: geminiCli,
    model: 'gemini-3.6-flash',
    vendors: ['gemini', 'anthropic'],
    // It asks again, so either vendor may be named. It cannot read an error that comes in one packet with text.
    complaint: /The answer is incomplete: \S+ broke off|terminated/,
  },
  'Google SDK': { launch: googleSdk, model: 'gemini-3.6-flash', vendors: ['responses', 'gemini'] },
  'Agents SDK': { launch: program('agents.mjs'), model: 'gpt-5.5', vendors: ['responses', 'gemini'] },
  'AI SDK, Responses': {
    launch: program('ai-sdk.mjs', 'responses'),
    model: 'gpt-5.5',
    vendors: ['responses', 'anthropic'],
    // It refers to what the model said earlier by id.
    route: { store: '1h' },
  },
  'AI SDK, chat': { launch: program('ai-sdk.mjs', 'chat'), model: 'gpt-4.1', vendors: ['chat', 'gemini'] },
  'AI SDK, Messages': {
    launch: program('ai-sdk.mjs', 'messages'),
    model: 'claude-sonnet-4-6',
    vendors: ['anthropic', 'gemini'],
  },
};

/** Gives a client a task, and waits for it to exit. `stdout` is its answer, and `output` all that it printed. */
export async function runTask({ launch, model }, task, url, { home = scratchFolder(), ...options } = {}) {
  const {
    command,
    env,
    answerIn = (printed) => printed,
  } = launch({ url, home, model, prompt: task.prompt, ...options });
  const fence = await startFence();
  const { child, exited, output } = startProgram(command[0], command.slice(1), {
    cwd: task.folder,
    env: { PATH: `${dirname(process.execPath)}:/usr/bin:/bin`, HOME: home, ...fence.env, ...env },
  });
  const printed = [];
  child.stdout.on('data', (bytes) => printed.push(bytes));
  const code = await exited;
  expect(fence.stopped, 'calls beyond loopback').toEqual([]);
  const stdout = answerIn(Buffer.concat(printed).toString().trim());
  return { result: { code, stdout, stamped: task.stamped() }, output: output() };
}

/** An HTTP proxy for every host but loopback, which lets nothing through. */
async function startFence() {
  const stopped = [];
  const server = createServer((socket) => {
    socket.on('error', () => {});
    socket.once('data', (request) => {
      stopped.push(String(request).split('\r\n')[0]);
      socket.destroy();
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const url = `http://127.0.0.1:${server.address().port}`;
  return {
    stopped,
    env: { HTTP_PROXY: url, HTTPS_PROXY: url, NO_PROXY: '127.0.0.1', NODE_USE_ENV_PROXY: '1' },
  };
}
