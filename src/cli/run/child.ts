// Runs a command so that it gets the terminal and each signal just as it would if the shell had started it.
import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync } from 'node:fs';
import { constants } from 'node:os';
import { codeOf } from '../../config/files.js';
import type { Env } from '../../config/variables.js';

export interface Ending {
  /** The exit status, as a shell would give it. */
  readonly status: number;
  readonly signal?: NodeJS.Signals;
  /** Why the command did not start. */
  readonly problem?: string;
}

const FROM_KEYBOARD: readonly NodeJS.Signals[] = ['SIGINT', 'SIGQUIT'];
const SIGNALS: readonly NodeJS.Signals[] = [...FROM_KEYBOARD, 'SIGTERM', 'SIGHUP', 'SIGUSR1', 'SIGUSR2'];

export async function runChild(command: string, args: readonly string[], env: Env): Promise<Ending> {
  // With no terminal the command gets a process group of its own. A signal then reaches it exactly once, whether
  // that was sent to this process or to its whole group.
  const sharesTerminal = hasTerminal();
  let child: ChildProcess | undefined;
  for (const signal of SIGNALS) {
    process.on(signal, () => {
      if (!child?.pid || child.exitCode !== null || child.signalCode) return;
      if (!sharesTerminal) process.kill(-child.pid, signal);
      // The terminal has sent Ctrl-C to the command too, and an agent takes a second one as an order to quit.
      else if (!FROM_KEYBOARD.includes(signal)) child.kill(signal);
    });
  }
  try {
    child = spawn(command, args, { env, stdio: 'inherit', detached: !sharesTerminal });
    const [code, signal] = (await once(child, 'exit')) as [number, NodeJS.Signals | null];
    return signal ? { status: 128 + constants.signals[signal], signal } : { status: code };
  } catch (error) {
    return codeOf(error) === 'ENOENT'
      ? { status: 127, problem: `${command}: there is no such command. Check that it is on the PATH.` }
      : { status: 126, problem: `${command}: it cannot be run (${codeOf(error)}).` };
  }
}

export async function exitLike({ status, signal }: Ending): Promise<never> {
  await new Promise((written) => process.stderr.write('', written));
  // A shell stops its loop or script only if the command itself died of Ctrl-C.
  if (signal === 'SIGINT') process.removeAllListeners(signal).kill(process.pid, signal);
  process.exit(status);
}

function hasTerminal(): boolean {
  try {
    closeSync(openSync('/dev/tty', 'r'));
    return true;
  } catch {
    return process.platform === 'win32';
  }
}
