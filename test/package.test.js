// Installs the package as its users do, outside the checkout. It builds a copy, and leaves the checkout's dist/ alone.
import { execFile } from 'node:child_process';
import { cpSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { eventually, scratchFolder, startProgram } from './support/process.js';
import { clientOf } from './support/proxy.js';
import { answers, startUpstream } from './support/upstream.js';

const CHECKOUT = fileURLToPath(new URL('..', import.meta.url));
const LEFT_BEHIND = new Set(['.git', '.env', 'dist', 'node_modules']);
const TIMEOUT = 600_000;
// Removing an install that has every optional package can take minutes on a busy disk.
vi.setConfig({ hookTimeout: TIMEOUT });

const EMBEDDER = `
import { ConfigError, createProxy } from 'understudy-proxy';

const proxy = await createProxy({ providers: { local: { base_url: process.argv[2] } }, routes: { chat: ['local/model'] } });
const url: string = await proxy.listen({ port: 0 });
const body = JSON.stringify({ model: 'chat', messages: [{ role: 'user', content: 'Hello' }] });
console.log(await (await fetch(url + '/v1/chat/completions', { method: 'POST', body })).text());
console.log('in memory:', (await proxy.fetch('http://localhost/healthz')).status);
// @ts-expect-error: the config is typed
await createProxy({ rotues: {} }).catch((error) => console.log('refused:', error instanceof ConfigError));
await proxy.close();
`;

if (!process.env.CI) console.warn('Skipping the packaging tests: they are slow, and run only with CI set.');

async function run(cwd, program, ...args) {
  try {
    return (await promisify(execFile)(program, args, { cwd })).stdout;
  } catch (error) {
    throw new Error(`${error.message}\n${error.stdout}`);
  }
}

const npm = (cwd, ...args) => run(cwd, 'npm', '--prefer-offline', '--no-audit', '--no-fund', ...args);

async function pack(cwd, ...spec) {
  return join(cwd, (await npm(cwd, 'pack', '--silent', ...spec)).trim());
}

/** Commits the working tree to a new repository. */
async function snapshot(folder) {
  cpSync(CHECKOUT, folder, { recursive: true, filter: (path) => !LEFT_BEHIND.has(basename(path)) });
  const settings = ['user.name=test', 'user.email=test@localhost', 'commit.gpgsign=false'];
  const git = (...args) => run(folder, 'git', ...settings.flatMap((setting) => ['-c', setting]), ...args);
  await git('init');
  await git('add', '.');
  await git('commit', '--no-verify', '-m', 'Snapshot');
}

async function installAsDependency(spec) {
  const app = scratchFolder();
  writeFileSync(join(app, 'package.json'), '{ "type": "module" }');
  await npm(app, 'install', spec);
  return app;
}

async function installGlobally(spec) {
  const prefix = scratchFolder();
  await npm(prefix, 'install', '--global', '--prefix', prefix, spec);
  return join(prefix, 'bin/understudy');
}

async function expectToServe(command) {
  const upstream = await startUpstream(answers('Installed.'));
  const cwd = scratchFolder();
  // These features load their dependencies late, so a missing one would not show without them.
  const chat = { targets: ['local/model'], repair_tool_calls: true, cache: { ttl: '1m' } };
  const config = { providers: { local: { base_url: upstream.url } }, routes: { chat }, ledger: 'usage.db' };
  writeFileSync(join(cwd, 'understudy.yaml'), JSON.stringify(config));
  const env = { PATH: `${dirname(process.execPath)}:${process.env.PATH}` };
  const { child, exited, output } = startProgram(command, ['serve', '--port', '0'], { cwd, env });
  const url = await eventually(
    () => output().match(/"url":"([^"]+)"/)?.[1] ?? Promise.reject(new Error(output())),
  );

  expect((await clientOf(url).chat()).text).toBe('Installed.');
  const page = await fetch(`${url}/status`);
  expect([page.status, page.headers.get('content-type')]).toEqual([
    200,
    expect.stringContaining('text/html'),
  ]);
  for (const [, path] of (await page.text()).matchAll(
    /<(?:script|link)[^>]* (?:src|href)="(?!data:)([^"]+)"/g,
  )) {
    expect((await fetch(new URL(path, page.url))).status, path).toBe(200);
  }
  child.kill('SIGTERM');
  expect(await exited).toBe(0);
}

/** A config that needs every optional package. Only Bedrock is ever served, whose keys need no sign-in. */
async function expectToOfferPackages(command) {
  const cwd = scratchFolder();
  const base_url = 'http://127.0.0.1:9';
  const providers = {
    bedrock: { base_url, region: 'us-east-1', access_key_id: 'id', secret_access_key: 'secret' },
    vertex: { base_url, project: 'p', credentials: '{}' },
    azure: { base_url, auth: 'entra', tenant_id: 't', client_id: 'c', client_secret: 'secret' },
  };
  const configure = (providers) => writeFileSync(join(cwd, 'understudy.yaml'), JSON.stringify({ providers }));
  const env = {
    PATH: `${dirname(process.execPath)}:${process.env.PATH}`,
    OTEL_EXPORTER_OTLP_ENDPOINT: base_url,
  };
  async function offered(...args) {
    const { exited, output } = startProgram(command, args, { cwd, env });
    return [await exited, output().match(/Run: (npm install .*)/)?.[1]];
  }
  const install = (line) => run(cwd, 'sh', '-c', `${line} --prefer-offline --no-audit --no-fund`);

  configure({ local: { base_url } });
  const running = startProgram(command, ['serve', '--port', '0'], { cwd, env });
  const logged = (text) => eventually(() => expect(running.output()).toContain(text));
  await logged('listening');
  configure({ bedrock: providers.bedrock });
  running.child.kill('SIGHUP');
  await logged('@smithy/signature-v4@');

  configure(providers);
  const [status, forClouds] = await offered('check');
  expect([status, forClouds]).toEqual([1, expect.stringContaining('@azure/identity@')]);
  expect(await offered('serve', '--port', '0')).toEqual([1, forClouds]);
  await install(forClouds);
  configure({ bedrock: providers.bedrock });
  running.child.kill('SIGHUP');
  await logged('config reloaded');
  configure(providers);
  const [statusNow, forTracing] = await offered('check');
  expect([statusNow, forTracing]).toEqual([0, expect.stringContaining('@opentelemetry/core@')]);
  await install(forTracing);
  expect(await offered('check')).toEqual([0, undefined]);
  const { peerDependencies } = JSON.parse(readFileSync(join(CHECKOUT, 'package.json')));
  for (const name of Object.keys(peerDependencies))
    expect(`${forClouds} ${forTracing}`).toContain(` ${name}@`);
}

async function expectToEmbed(app) {
  const upstream = await startUpstream(answers('Embedded.'));
  const typeRoots = [join(CHECKOUT, 'node_modules/@types')];
  const compilerOptions = { strict: true, module: 'nodenext', target: 'es2023', types: ['node'], typeRoots };
  writeFileSync(join(app, 'tsconfig.json'), JSON.stringify({ compilerOptions, files: ['app.ts'] }));
  writeFileSync(join(app, 'app.ts'), EMBEDDER);
  await run(app, join(CHECKOUT, 'node_modules/.bin/tsc'));

  const output = await run(app, process.execPath, 'app.js', upstream.url);
  expect(output).toContain('Embedded.');
  expect(output).toContain('in memory: 200');
  expect(output).toContain('refused: true');
}

test('the package ships the declarations that its entry reaches, and no others', {
  timeout: TIMEOUT,
}, async () => {
  // A copy is packed, since packing the checkout would build it again.
  const copy = scratchFolder();
  const { scripts, ...manifest } = JSON.parse(readFileSync(join(CHECKOUT, 'package.json')));
  writeFileSync(join(copy, 'package.json'), JSON.stringify(manifest));
  cpSync(join(CHECKOUT, 'dist'), join(copy, 'dist'), { recursive: true });
  const [{ files }] = JSON.parse(await npm(copy, 'pack', '--dry-run', '--json', '--offline'));
  const shipped = files.map(({ path }) => path);

  const reached = new Set(['dist/src/index.d.ts']);
  for (const file of reached) {
    const imports = readFileSync(join(copy, file), 'utf8').matchAll(/(?:from |import\()['"](\.[^'"]+)\.js/g);
    for (const [, path] of imports) reached.add(join(dirname(file), `${path}.d.ts`));
  }
  expect(shipped.filter((path) => path.endsWith('.d.ts')).sort()).toEqual([...reached].sort());
  expect(shipped).toContain('dist/src/cli/main.js');
});

describe.skipIf(!process.env.CI)('installed outside the checkout', { timeout: TIMEOUT }, () => {
  const sources = {};
  let repository;

  beforeAll(async () => {
    repository = mkdtempSync(join(tmpdir(), 'understudy-'));
    await snapshot(repository);
    sources['a git URL'] = `git+${pathToFileURL(repository)}`;
    symlinkSync(join(CHECKOUT, 'node_modules'), join(repository, 'node_modules'));
    sources['a tarball'] = await pack(repository);
  }, TIMEOUT);
  afterAll(() => rmSync(repository, { recursive: true, force: true }));

  test.each(['a tarball', 'a git URL'])(
    'as a dependency from %s, it serves and can be embedded',
    async (source) => {
      const app = await installAsDependency(sources[source]);
      await expectToServe(join(app, 'node_modules/.bin/understudy'));
      await expectToEmbed(app);
      if (source === 'a tarball') await expectToOfferPackages(join(app, 'node_modules/.bin/understudy'));
    },
  );

  test('globally from a tarball, it is under 60 MB, serves, and says how to add the optional packages', async () => {
    const command = await installGlobally(sources['a tarball']);
    const kilobytes = Number.parseInt(await run(join(command, '../..'), 'du', '-sk', 'lib'), 10);
    expect(kilobytes).toBeLessThan(60 * 1024);
    console.info(`A default install takes ${kilobytes} KB on disk.`);
    await expectToServe(command);
    await expectToOfferPackages(command);
  });

  // npm passes --global on to the install that should fetch a git package's build tools, so it is packed first.
  test('globally from a git URL, by way of npm pack, it serves', async () => {
    await expectToServe(await installGlobally(await pack(scratchFolder(), sources['a git URL'])));
  });
});
