import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Ajv } from 'ajv';
import { afterEach, expect, it, vi } from 'vitest';
import { parse } from 'yaml';
import { check } from '../../src/cli/check.js';
import { init } from '../../src/cli/init.js';
import { keyOf } from '../../src/core/index.js';
import { startCli } from '../support/process.js';
import { folderWith, refusal } from './support.js';

afterEach(() => {
  vi.restoreAllMocks();
  vi.unstubAllEnvs();
});

async function outputOf(command, options) {
  const log = vi.spyOn(console, 'log').mockImplementation(() => {});
  await command(options);
  return log.mock.lastCall[0];
}

it('init writes a config that passes check once its variable is set', async () => {
  const config = join(folderWith(), 'understudy.yaml');
  await outputOf(init, { config });
  vi.stubEnv('OPENAI_API_KEY', '');
  expect(await refusal(check({ config }))).toContain('OPENAI_API_KEY');
  vi.stubEnv('OPENAI_API_KEY', 'k');
  expect(await outputOf(check, { config })).toContain('is valid');
});

it.each([[['mine.yaml']], [['--config', 'mine.yaml']]])('init and check take a file as %j', async (args) => {
  const options = { cwd: folderWith(), env: { OPENAI_API_KEY: 'k' } };
  expect(await startCli(['init', ...args], options).exited).toBe(0);
  const { exited, output } = startCli(['check', ...args], options);
  expect([await exited, output()]).toEqual([0, expect.stringContaining('mine.yaml is valid')]);
});

it('init overwrites only with force', async () => {
  const config = join(folderWith({ 'u.yaml': 'mine' }), 'u.yaml');
  expect(await refusal(init({ config }))).toContain('--force');
  expect(readFileSync(config, 'utf8')).toBe('mine');
  await outputOf(init, { config, force: true });
  expect(readFileSync(config, 'utf8')).toContain('routes:');
});

it('check prints each chain and its warnings, and no key', async () => {
  const yaml = `providers:
  a: { base_url: "http://a/v1?key=hunter2", keys: [hunter2, hunter3] }
  b: { base_url: "http://b", key_file: absent }
routes:
  chat: [[a/x, { provider: b, model: x, weight: 3 }], { provider: a, model: y, chaos: { rate: 0.07 } }]
  lone: [{ provider: a, model: x, weight: 2 }]
clients: { web: { key: hunter4 } }
ledger: absent/usage.db`;
  const keys = `2 keys (${keyOf('hunter2').fingerprint} ${keyOf('hunter3').fingerprint})`;
  const output = await outputOf(check, { config: join(folderWith({ 'u.yaml': yaml }), 'u.yaml') });
  expect(output).toContain(`chat
  1. a/x  http://a/v1, ${keys}, weight 1
  1. b/x  http://b, keys from a file, weight 3
  2. a/y  http://a/v1, ${keys}`);
  expect(output.match(/^Warning.*/gm)).toEqual(
    [
      'chat: a drill is on. 7%',
      'lone: the weight',
      'lone: every target is on a',
      'b: its key_file',
      'ledger: the proxy will not start',
    ].map((part) => expect.stringContaining(part)),
  );
  expect(output).not.toContain('hunter');
});

it('understudy.schema.json is current (`understudy check --schema` prints it)', async () => {
  const committed = readFileSync(new URL('../../understudy.schema.json', import.meta.url), 'utf8');
  expect(JSON.parse(committed)).toEqual(JSON.parse(await outputOf(check, { schema: true })));
});

it('the JSON Schema takes variables and refuses slips', async () => {
  const isValid = new Ajv({ allowUnionTypes: true }).compile(
    JSON.parse(await outputOf(check, { schema: true })),
  );
  const yaml = (fields) =>
    parse(`{ providers: { openai: }, routes: { r: { targets: [a/b, [c/d]], ${fields} } } }`);
  expect(isValid(yaml('retry: { attempts: "${N}" }, hedge: false, heartbeat: 1s'))).toBe(true);
  expect(isValid(yaml('retry: { attempts: many }'))).toBe(false);
  expect(isValid(yaml('retyr: {}'))).toBe(false);
});
