// Claude Code and Codex on their own plans, through `understudy run` with no config.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { sendJson } from '../support/upstream.js';
import { MODULES } from './clients.js';
import { inTurns } from './conditions.js';
import { setTask } from './task.js';
import { CAN_ISOLATE, rootOf, runThrough } from './through-run.js';
import { startVendor, VENDORS } from './vendors/index.js';

const RESET_AFTER_S = 3;
const CLAUDE_LOGIN = 'sk-ant-oat01-dummy';
const encoded = (value) => Buffer.from(JSON.stringify(value)).toString('base64url');
const CODEX_LOGIN = [
  encoded({ alg: 'none' }),
  encoded({
    exp: 4_000_000_000,
    'https://api.openai.com/auth': { chatgpt_account_id: 'account-1', chatgpt_plan_type: 'plus' },
  }),
  'dummy',
].join('.');

const claudeCode = {
  vendors: ['anthropic', 'chat'],
  login: CLAUDE_LOGIN,
  standIn: 'openai/gpt-5.6-terra',
  refuse: (response, reset) =>
    sendJson(
      response,
      429,
      {
        type: 'error',
        error: { type: 'rate_limit_error', message: "This request would exceed your account's rate limit." },
      },
      {
        'anthropic-ratelimit-unified-status': 'rejected',
        'anthropic-ratelimit-unified-representative-claim': 'five_hour',
        'anthropic-ratelimit-unified-reset': reset,
      },
    ),
  command: (prompt) => [
    join(MODULES, `@anthropic-ai/claude-code-${process.platform}-${process.arch}/claude`),
    ...['-p', prompt, '--permission-mode', 'acceptEdits', '--allowedTools', 'Bash(sh stamp.sh:*)'],
  ],
  surroundings: (plan, backup) => ({
    env: {
      CLAUDE_CODE_OAUTH_TOKEN: CLAUDE_LOGIN,
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
      ANTHROPIC_BASE_URL: rootOf(plan),
    },
    files: { '.understudy/.env': `OPENAI_API_KEY=paid\nOPENAI_BASE_URL=${backup.url}` },
  }),
};

const AGENTS = {
  'Claude Code': claudeCode,
  'Claude Code, with a base URL in its settings': {
    ...claudeCode,
    surroundings(plan, backup) {
      const { env, files } = claudeCode.surroundings(plan, backup);
      const { ANTHROPIC_BASE_URL, ...rest } = env;
      return {
        env: rest,
        files: { ...files, '.claude/settings.json': JSON.stringify({ env: { ANTHROPIC_BASE_URL } }) },
      };
    },
  },
  Codex: {
    vendors: ['responses', 'anthropic'],
    login: CODEX_LOGIN,
    standIn: 'anthropic/claude-sonnet-5-6',
    refuse: (response, resets_at) =>
      sendJson(response, 429, {
        error: { type: 'usage_limit_reached', message: 'The usage limit has been reached', resets_at },
      }),
    command: (prompt) => [
      join(MODULES, '.bin/codex'),
      ...['exec', '--skip-git-repo-check', '--sandbox', 'workspace-write', '-c', 'model="gpt-5.5"', prompt],
    ],
    surroundings: (plan, backup) => ({
      env: { ANTHROPIC_API_KEY: 'paid', ANTHROPIC_BASE_URL: rootOf(backup) },
      files: {
        '.codex/auth.json': JSON.stringify({
          auth_mode: 'chatgpt',
          tokens: {
            id_token: CODEX_LOGIN,
            access_token: CODEX_LOGIN,
            refresh_token: 'dummy',
            account_id: 'account-1',
          },
          last_refresh: new Date(),
        }),
        '.codex/config.toml': `openai_base_url = "${plan.url}"
          check_for_update_on_startup = false
          analytics.enabled = false
          feedback.enabled = false
          features = { plugins = false, apps = false }`,
      },
    }),
  },
};

describe.skipIf(!MODULES || !CAN_ISOLATE)('understudy run', { timeout: 120_000 }, () => {
  test.each(Object.entries(AGENTS))(
    '%s outlasts its plan, and returns to it after the reset',
    async (_, agent) => {
      const task = setTask({ rounds: [['ferry'], ['train'], ['tram']] });
      const spent = (response) => agent.refuse(response, Math.ceil(Date.now() / 1000) + RESET_AFTER_S);
      const plan = await startVendor(VENDORS[agent.vendors[0]], task.model, inTurns(null, spent));
      // The fallback takes so long that the plan has reset by the next turn.
      const slowly = () => ({ at: 'start', silentMs: (RESET_AFTER_S + 2) * 1000 });
      const backup = await startVendor(VENDORS[agent.vendors[1]], task.model, slowly);
      const { env, files } = agent.surroundings(plan, backup);

      // The budget is the overnight guide's.
      const options = ['--budget', '20'];
      const vendors = [plan, backup];
      const { result, output, home } = await runThrough(agent.command(task.prompt), task, {
        vendors,
        env,
        files,
        options,
      });

      expect.soft(result, output).toEqual(task.done);
      expect([...plan.refusals, ...backup.refusals]).toEqual([]);
      expect(plan.calls.map(({ key }) => key)).toEqual(Array(4).fill(agent.login));
      expect([plan.served.length, backup.served.length]).toEqual([3, 1]);
      expect(JSON.stringify(backup.calls[0].headers)).not.toContain(agent.login);
      expect(output).toMatch(/Understudy: 4 requests, 1 saved\. Cost: \$0\.0+[1-9]/);
      expect(output).toContain(`On ${agent.standIn} for`);
      for (const [name, text] of Object.entries(files))
        expect(readFileSync(join(home, name), 'utf8')).toBe(text);
    },
  );
});
