import { join } from 'node:path';
import { expect, it } from 'vitest';
import { loadConfig, loadDraft, loadLedger } from '../../src/config/index.js';
import { startCli } from '../support/process.js';
import { folderWith, secretsOf } from './support.js';

const configWith = (route) => `routes: { ${route}: [openai/gpt-5.4] }`;

it("the home folder's config is used only where the working folder has none, and its .env everywhere", async () => {
  const HOME = folderWith({
    '.understudy/understudy.yaml': configWith('home'),
    '.understudy/.env': 'OPENAI_API_KEY=home',
  });
  async function seenFrom(files) {
    const { config } = await loadConfig({ cwd: folderWith(files), env: { HOME } });
    return [...config.routes.keys(), ...secretsOf(config, 'openai')];
  }
  const own = { 'understudy.yaml': configWith('own') };
  expect(await seenFrom({ '.env': 'OPENAI_API_KEY=own' })).toEqual(['home', 'home']);
  expect(await seenFrom(own)).toEqual(['own', 'home']);
  expect(await seenFrom({ ...own, '.env': 'OPENAI_API_KEY=own' })).toEqual(['own', 'own']);
  expect(await loadDraft({ cwd: folderWith(), env: { HOME } })).toHaveProperty('routes.home');
});

it('the usual ledger is found if it exists and the config names none', async () => {
  const usual = folderWith({ 'usage.db': '' });
  const cwd = folderWith({ 'understudy.yaml': 'ledger: own.db' });
  const pathFrom = async (cwd, UNDERSTUDY_HOME) =>
    (await loadLedger({ cwd, env: { UNDERSTUDY_HOME } }))?.path;
  expect(await pathFrom(folderWith(), usual)).toBe(join(usual, 'usage.db'));
  expect(await pathFrom(cwd, usual)).toBe(join(cwd, 'own.db'));
  expect(await pathFrom(folderWith(), folderWith())).toBeUndefined();
});

it('init --home writes a config for agents that any folder finds', async () => {
  const env = { HOME: folderWith(), OPENAI_API_KEY: 'k' };
  expect(await startCli(['init', '--home'], { env }).exited).toBe(0);
  const { config } = await loadConfig({ cwd: folderWith(), env });
  const { targets, probeIdleMs } = config.routes.get('claude-*');
  expect([targets.map(({ provider }) => provider.usesCallersKey), probeIdleMs]).toEqual([
    [true, false],
    3_600_000,
  ]);
});
