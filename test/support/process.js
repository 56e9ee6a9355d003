// The built command, and other real programs, as processes of their own.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { onTestFinished, vi } from 'vitest';
import { clientOf } from './proxy.js';

export const CLI = fileURLToPath(new URL('../../dist/src/cli/main.js', import.meta.url));

/** A folder that lasts for the current test. */
export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'understudy-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

/** Starts a program that is killed at the end of the current test. */
export function startProgram(program, args, options) {
  const child = spawn(program, args, { stdio: ['ignore', 'pipe', 'pipe'], ...options });
  let output = '';
  for (const stream of [child.stdout, child.stderr]) {
    stream?.on('data', (text) => {
      output += text;
    });
  }
  const exited = once(child, 'close').then(([code]) => code);
  onTestFinished(async () => {
    child.kill('SIGKILL');
    await exited;
  });
  return { child, exited, output: () => output };
}

/** Starts the built command with no variables but PATH and `env`. */
export function startCli(args, { cwd = scratchFolder(), env } = {}) {
  return startProgram(process.execPath, [CLI, ...args], { cwd, env: { PATH: process.env.PATH, ...env } });
}

/** Runs `understudy serve` on a config, and waits until it listens. */
export async function startServing(config, { args = [], cwd = scratchFolder(), env, port = 0 } = {}) {
  const file = join(cwd, 'understudy.yaml');
  if (config) writeFileSync(file, JSON.stringify(config));
  const running = startCli(['serve', '--port', String(port), ...args], { cwd, env });
  const url = await eventually(
    () => running.output().match(/"url":"([^"]+)"/)?.[1] ?? Promise.reject(new Error(running.output())),
  );
  return { ...running, ...clientOf(url), file, cwd };
}

/** Retries `check` until it neither throws nor rejects. */
export const eventually = (check, timeout = 20_000) => vi.waitFor(check, { timeout, interval: 25 });

/** The path of a real program that tests need. If it is missing they skip, and say so; in CI they fail. */
export function findProgram(name) {
  const found = spawnSync('sh', ['-c', 'command -v "$0"', name], { encoding: 'utf8' }).stdout.trim();
  if (found) return found;
  if (process.env.CI) throw new Error(`${name} is not on PATH, and CI must run the tests that need it.`);
  console.warn(`Skipping the tests that need ${name}: it is not on PATH.`);
  return undefined;
}
