import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { ConfigError, loadConfig } from '../../src/config/index.js';

/** A scratch folder that holds `files`, until the test ends. */
export function folderWith(files = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'understudy-config-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

export async function load(yaml, env = {}) {
  return (await loadConfig({ cwd: folderWith({ 'understudy.yaml': yaml }), env })).config;
}

/** The message of the `ConfigError` that `loading` rejects with. */
export async function refusal(loading) {
  const error = await loading.catch((thrown) => thrown);
  expect(error).toBeInstanceOf(ConfigError);
  return error.message;
}

export const secretsOf = (config, name) => config.providers.get(name).keys.map((key) => key.secret);
