import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { loadConfig, pathsOf } from '../../src/config/index.js';
import { folderWith, load, refusal, secretsOf } from './support.js';

const CONFIG = 'providers:\n  openai:\n    keys: ${A},${B}\nroutes:\n  chat: [openai/m]\n';
const idsOf = (config, route) => config.routes.get(route).targets.map((target) => target.id);

describe('with a file', () => {
  it('reads .env here and beside the file, under the real environment, and leaves process.env alone', async () => {
    const cwd = folderWith({
      'etc/u.yaml': `${CONFIG}ledger: u.db`,
      '.env': 'A=here\nB=here\nUNDERSTUDY_TEST=1',
      'etc/.env': 'A=beside',
    });
    const { config, file, env } = await loadConfig({
      file: 'etc/u.yaml',
      cwd,
      env: { A: undefined, B: 'real' },
    });
    expect(secretsOf(config, 'openai')).toEqual(['beside', 'real']);
    expect(config.ledger.path).toBe(join(cwd, 'etc/u.db'));
    expect(pathsOf({ file: 'etc/u.yaml', cwd, env: {} })).toEqual([
      file,
      join(cwd, '.env'),
      join(cwd, 'etc/.env'),
    ]);
    expect([env.UNDERSTUDY_TEST, process.env.UNDERSTUDY_TEST]).toEqual(['1', undefined]);
  });

  it('reads .env afresh each time', async () => {
    const source = { cwd: folderWith({ 'understudy.yml': CONFIG, '.env': 'A=1\nB=2' }), env: {} };
    await loadConfig(source);
    writeFileSync(join(source.cwd, '.env'), 'A=3\nB=4');
    expect(secretsOf((await loadConfig(source)).config, 'openai')).toEqual(['3', '4']);
  });

  it('reads files as Windows saves them', async () => {
    const windows = (text) => `\ufeff${text.replaceAll('\n', ' \r\n')}`;
    const cwd = folderWith({ 'understudy.yaml': windows(CONFIG), '.env': windows('A=a\nB=b\n') });
    expect(secretsOf((await loadConfig({ cwd, env: {} })).config, 'openai')).toEqual(['a', 'b']);
  });

  it('reads JSON, anchors and merge keys', async () => {
    expect(idsOf(await load('{\n\t"routes": {"r": ["ollama/m"]}\n}'), 'r')).toEqual(['ollama/m']);
    const config = await load(
      'routes:\n  a: &a { targets: [ollama/m], resume: true }\n  b: { <<: *a, resume: false }',
    );
    expect(config.routes.get('b')).toMatchObject({ resume: false, targets: [{ breakerKey: 'b ollama/m' }] });
  });

  it('takes empty sections, and a folder named .env', async () => {
    const cwd = folderWith({
      'understudy.yaml': 'providers:\n  ollama:\nroutes:\nclients:\n',
      '.env/bin': '',
    });
    expect((await loadConfig({ cwd, env: {} })).config.clients).toEqual([]);
  });

  it('says when the file is missing or not UTF-8', async () => {
    expect(await refusal(loadConfig({ file: 'x.yaml', cwd: folderWith(), env: {} }))).toMatch(
      /^x\.yaml: there is no such file/,
    );
    expect(await refusal(load(Buffer.from(`\ufeff${CONFIG}`, 'utf16le')))).toContain('Save it as UTF-8');
  });
});

describe('with no file', () => {
  const loadFrom = async (env, chain) => (await loadConfig({ cwd: folderWith(), env, chain })).config;

  it('sends bare model names to the only provider', async () => {
    const config = await loadFrom({
      GROQ_API_KEY: 'a,b',
      OPENAI_API_KEY: '',
      AZURE_OPENAI_API_KEY: 'no endpoint',
    });
    expect(idsOf(config, '*')).toEqual(['groq/*']);
    expect(secretsOf(config, 'groq')).toEqual(['a', 'b']);
  });

  it('serves several providers by provider/model only', async () => {
    const config = await loadFrom({ OPENAI_API_KEYS: 'a', GOOGLE_API_KEY: 'b' });
    expect([[...config.directRoutes.keys()], config.routes.size]).toEqual([['openai', 'gemini'], 0]);
  });

  it('says what to set when there is nothing to serve', async () => {
    expect(await refusal(loadFrom({}))).toMatch(
      /^nothing to serve.*OPENAI_API_KEY.*understudy init.*understudy demo/s,
    );
  });

  it('makes a chain of presets', async () => {
    expect(idsOf(await loadFrom({ OPENAI_API_KEY: 'a' }, ['openai/x', 'ollama/y']), '*')).toEqual([
      'openai/x',
      'ollama/y',
    ]);
    expect(await refusal(loadFrom({}, ['groq/x']))).toMatch(/^command line: .*Set GROQ_API_KEY/);
  });
});

it("makes a chain of a file's providers, beside its routes", async () => {
  const cwd = folderWith({
    'understudy.yaml': 'providers: { box: { base_url: "http://h" } }\nroutes: { r: [box/a] }',
  });
  const { config } = await loadConfig({ cwd, env: {}, chain: ['box/b'] });
  expect([idsOf(config, 'r'), idsOf(config, '*')]).toEqual([['box/a'], ['box/b']]);
});
