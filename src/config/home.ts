// The usual place for the config, its `.env` and the ledger.
import { join, resolve } from 'node:path';
import type { Env } from './variables.js';

/** Undefined for a process that has no home folder. */
export function usualFolder(env: Env): string | undefined {
  if (env.UNDERSTUDY_HOME) return resolve(env.UNDERSTUDY_HOME);
  const home = env.HOME || env.USERPROFILE;
  return home ? resolve(home, '.understudy') : undefined;
}

export function usualLedger(env: Env): string | undefined {
  const folder = usualFolder(env);
  return folder && join(folder, 'usage.db');
}
