// A real agent behind `understudy run`, in a network namespace that has only loopback.
import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { onTestFinished } from 'vitest';
import { folderWith } from '../config/support.js';
import { CLI, findProgram, scratchFolder, startProgram } from '../support/process.js';

const INSIDE = fileURLToPath(new URL('programs/inside-namespace.mjs', import.meta.url));
// Whatever an agent leaves running ends with the namespace of processes.
const UNSHARE = ['--map-root-user', '--net', '--pid', '--mount-proc', '--fork', '--kill-child'];
const IP = findProgram('ip');

/** Where no such namespace can be made, the tests skip, and say so; in CI they fail. */
export const CAN_ISOLATE = canIsolate();

function canIsolate() {
  if (IP && spawnSync('unshare', [...UNSHARE, 'true']).status === 0) return true;
  if (process.env.CI)
    throw new Error('CI must run agents in a network namespace, and `unshare` cannot make one.');
  console.warn('Skipping the agents behind `understudy run`: `unshare` cannot make a network namespace.');
  return false;
}

/** `files` are the home folder's, and `vendors` are all that the agent and the proxy can reach. */
export async function runThrough(command, task, { vendors, files, env, options = [] }) {
  const sockets = scratchFolder();
  for (const { server } of vendors) {
    const bridge = createServer((socket) => server.emit('connection', socket));
    await once(bridge.listen(join(sockets, String(server.address().port))), 'listening');
    onTestFinished(() => void bridge.close());
  }
  const home = folderWith(files);
  const run = [process.execPath, CLI, 'run', ...options, '--', ...command];
  const { child, exited, output } = startProgram(
    'unshare',
    [...UNSHARE, process.execPath, INSIDE, IP, sockets, ...run],
    { cwd: task.folder, env: { PATH: `${dirname(process.execPath)}:/usr/bin:/bin`, HOME: home, ...env } },
  );
  const printed = [];
  child.stdout.on('data', (bytes) => printed.push(bytes));
  const code = await exited;
  const stdout = Buffer.concat(printed).toString().trim();
  return { result: { code, stdout, stamped: task.stamped() }, output: output(), home };
}

/** A fake's address as the vendor's SDK takes it, without the API's version. */
export const rootOf = ({ url }) => new URL(url).origin;
