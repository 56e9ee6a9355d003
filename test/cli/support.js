import { spawnSync } from 'node:child_process';
import { folderWith } from '../config/support.js';
import { CLI } from '../support/process.js';

/** Runs the built command to its end, in a folder of `files`, with no variables but `env`. */
export function run(args, files = {}, env = {}) {
  return spawnSync(process.execPath, [CLI, ...args], {
    cwd: folderWith(files),
    env,
    encoding: 'utf8',
    timeout: 30_000,
  });
}

export const check = (yaml, env, files) => run(['check'], { 'understudy.yaml': yaml, ...files }, env);
