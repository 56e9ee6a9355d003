// `understudy run` as a process, with small programs in the agent's place.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { folderWith } from '../../config/support.js';
import { CLI, eventually, findProgram, startCli, startProgram } from '../../support/process.js';
import { answers, inOrder, isDown, startUpstream } from '../../support/upstream.js';

const WS = new URL('../../../node_modules/ws/wrapper.mjs', import.meta.url).href;

/** `ask()` does what OpenAI's SDK would, and gives the answer, or else the error's code. */
const PRELUDE = `const { env } = process;
  async function ask(base = env.OPENAI_BASE_URL) {
    const reply = await fetch(base + '/chat/completions', {
      method: 'POST',
      headers: { authorization: 'Bearer ' + env.OPENAI_API_KEY, 'content-type': 'application/json' },
      body: JSON.stringify({ model: 'gpt-5.4', messages: [{ role: 'user', content: 'Hello' }] }),
    });
    const { choices, error } = await reply.json();
    return choices?.[0].message.content ?? error.code;
  }`;
const program = (code) => [process.execPath, '--input-type=module', '-e', `${PRELUDE}\n${code}`];

function start(code, { options = [], env, home = folderWith(), detached } = {}) {
  const running = startProgram(process.execPath, [CLI, 'run', ...options, '--', ...program(code)], {
    cwd: folderWith(),
    env: { PATH: process.env.PATH, HOME: home, ...env },
    detached,
  });
  const printed = { stdout: '', stderr: '' };
  for (const name of Object.keys(printed)) running.child[name].on('data', (text) => (printed[name] += text));
  return { ...running, ended: running.exited.then((code) => ({ code, ...printed })) };
}

const pointedAt = ({ url }) => ({ OPENAI_BASE_URL: url, OPENAI_API_KEY: 'own' });

test("a program goes to its own address on its own key, falls back, and the run's lines are on standard error", async () => {
  const primary = await startUpstream(inOrder(answers('First'), isDown));
  const backup = await startUpstream(answers('Second'));
  const home = folderWith({
    '.understudy/.env': `OPENROUTER_API_KEY=paid\nOPENROUTER_BASE_URL=${backup.url}`,
  });
  const run = start('console.log(await ask(), await ask()); process.exit(7)', {
    env: pointedAt(primary),
    home,
  });
  const { code, stdout, stderr } = await run.ended;

  expect([code, stdout]).toEqual([7, 'First Second\n']);
  expect([primary.calls[0].key, backup.calls[0].key]).toEqual(['own', 'paid']);
  expect(JSON.stringify(primary.calls[0].headers)).not.toContain('understudy-key');
  expect(stderr.trim().split('\n')).toEqual([
    `Understudy: node goes to ${new URL(primary.url).host} on its own credential, falls back on openrouter, redoes a broken answer, and waits out an outage for 6 h.`,
    expect.stringMatching(/^A fallback bills your key.* openrouter\/anthropic\/claude-sonnet-5\.5 \$2\/\$10/),
    expect.stringMatching(/^Understudy: 2 requests, 1 saved\. Cost: \$0\.0+[1-9]/),
    '-  Saved 1: at own-openai/gpt-5.4, the provider was overloaded (overloaded).',
    expect.stringMatching(/^- {2}On openrouter\/anthropic\/claude-sonnet-5\.5 for \d+ s, and 1 request\.$/),
  ]);
});

test('the port serves nothing without the secret, and `understudy status` has it', async () => {
  const primary = await startUpstream(answers('Hello'));
  const { stdout } = await start(
    `const { origin } = new URL(env.UNDERSTUDY_URL);
    const statusOf = async (path) => (await fetch(origin + path)).status;
    console.log(await ask(origin + '/v1'), await ask(origin + '/wrong/v1'), await statusOf('/status.json'), await ask());
    (await import('node:child_process')).execFileSync(process.execPath, [${JSON.stringify(CLI)}, 'status', '--line'], { stdio: 'inherit' });`,
    { env: pointedAt(primary) },
  ).ended;

  expect(stdout.split('\n')).toEqual([
    'forbidden forbidden 403 Hello',
    expect.stringContaining('own-openai'),
    '',
  ]);
  expect(primary.calls).toHaveLength(1);
});

test('a WebSocket needs the secret too', async () => {
  const { stdout } = await start(
    `const { WebSocket } = await import(${JSON.stringify(WS)});
    const open = (root) => new Promise((resolve) => {
      new WebSocket(root + '/v1/responses').on('open', () => resolve('open')).on('error', () => resolve('refused'));
    });
    console.log(await open(new URL(env.UNDERSTUDY_URL).origin), await open(env.UNDERSTUDY_URL));
    process.exit(0);`,
  ).ended;

  expect(stdout).toBe('refused open\n');
});

test('runs at once share the ledger, which `usage` and `why` find from any folder', async () => {
  const primary = await startUpstream(answers('Hello'));
  const home = folderWith();
  const runs = [1, 2, 3].map(
    () => start('await ask(); await ask()', { env: pointedAt(primary), home }).ended,
  );
  for (const { code, stderr } of await Promise.all(runs)) expect(code, stderr).toBe(0);

  const [usage, why] = [
    ['usage', '--json'],
    ['why', '--last'],
  ].map((args) => startCli(args, { env: { HOME: home } }));
  await Promise.all([usage.exited, why.exited]);
  expect(JSON.parse(usage.output())).toMatchObject([{ requests: 6 }]);
  expect(why.output()).toContain('was answered by own-openai/gpt-5.4');
});

test('--budget stops a run, and the next one too', async () => {
  const usage = { prompt_tokens: 100_000, completion_tokens: 100_000, total_tokens: 200_000 };
  const primary = await startUpstream(answers('Hello', { usage }));
  const settings = { options: ['--budget', '1'], env: pointedAt(primary), home: folderWith() };

  const first = await start('console.log(await ask(), await ask())', settings).ended;
  expect(first.stdout).toBe('Hello budget_exceeded\n');
  expect(first.stderr).toMatch(/The budget is \$1\.00 a day.*Failed 1: .*budget_exceeded/s);
  expect((await start('console.log(await ask())', settings).ended).stdout).toBe('budget_exceeded\n');
});

test("a config in the home folder is used as it is written, with its client's limits", async () => {
  const local = await startUpstream(answers('Local'));
  const config = {
    providers: { box: { base_url: local.url, keys: 'the-proxys' } },
    routes: { '*': ['box/qwen3'] },
    clients: { night: { key: 'unused', rpm: 1 } },
    ledger: 'mine.db',
  };
  const home = folderWith({ '.understudy/understudy.yaml': JSON.stringify(config) });
  const { stdout, stderr } = await start('console.log(await ask(), await ask(), !!env.OPENAI_API_KEY)', {
    home,
  }).ended;

  expect(stdout).toBe('Local client_rate_limit true\n');
  expect(stderr).toContain(`on the proxy's key for box`);
  expect(stderr).toContain(`There is no fallback. To have one, list it in the config's routes`);
  expect([local.calls[0].key, existsSync(join(home, '.understudy/mine.db'))]).toEqual(['the-proxys', true]);
});

test.each([
  [['--', 'no-such-program'], 127, 'there is no such command'],
  [['--fallback', 'gpt-5.4', '--', 'true'], 1, 'Write provider/model'],
  [['--fallback', 'antropic/claude-sonnet-5-6', '--', 'true'], 1, 'Did you mean "anthropic"?'],
  [['--fallback', 'groq/openai/gpt-oss-120b', '--', 'true'], 1, 'Set GROQ_API_KEY'],
  [['--budget', '5/year', '--', 'true'], 1, '50/week or'],
  [['--budget', '5/week', '--', 'true'], 0, 'The budget is $5.00 a week'],
  [['sh', '-c', 'kill -TERM $$'], 143, 'sent no request'],
])('run %j exits with %i, and says why once', async (args, status, words) => {
  const { exited, output } = startCli(['run', ...args], { env: { HOME: folderWith() } });
  expect([await exited, output().split(words).length - 1], output()).toEqual([status, 1]);
});

describe('signals', () => {
  /** It asks after its first signal, by when a second would have come, and then says how many did. */
  const COUNTS = (signal) => `let times = 0;
    const alive = setInterval(() => {}, 1000);
    process.on('${signal}', async () => {
      if (++times > 1) return;
      const answer = await ask();
      console.log(answer, times);
      clearInterval(alive);
    });
    console.log('ready');`;

  test.each([
    ['SIGINT', 'the run', 1],
    ['SIGINT', 'its group', -1],
    ['SIGTERM', 'the run', 1],
  ])(
    'with no terminal, %s to %s reaches the program once, and the proxy goes on',
    async (signal, _, sign) => {
      const env = pointedAt(await startUpstream(answers('Hello')));
      const { child, output, ended } = start(COUNTS(signal), { env, detached: true });
      await eventually(() => expect(output()).toContain('ready'));
      process.kill(sign * child.pid, signal);

      expect(await ended).toMatchObject({ code: 0, stdout: 'ready\nHello 1\n' });
    },
  );

  test.skipIf(process.platform !== 'linux' || !findProgram('script'))(
    'in a terminal, the program has that terminal and gets Ctrl-C once',
    async () => {
      const env = pointedAt(await startUpstream(answers('Hello')));
      const cwd = folderWith({
        'agent.mjs': `${PRELUDE}\nconsole.log(process.stdin.isTTY);${COUNTS('SIGINT')}`,
      });
      const line = 'exec "$NODE" "$CLI" run -- "$NODE" agent.mjs';
      const { child, exited, output } = startProgram('script', ['-qec', line, '/dev/null'], {
        cwd,
        env: { PATH: process.env.PATH, HOME: cwd, NODE: process.execPath, NO_COLOR: '1', CLI, ...env },
        stdio: 'pipe',
      });
      await eventually(() => expect(output()).toContain('ready'));
      child.stdin.write('\x03');

      expect(await exited).toBe(0);
      expect(output()).toMatch(/resumes a broken answer.*true\s+ready.*Hello 1\s+Understudy: 1 request,/s);
    },
  );
});
