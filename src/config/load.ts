import { existsSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { type Config, HASH_PREFIX } from '../core/index.js';
import { parseEnvFile } from './env-file.js';
import { readText } from './files.js';
import { usualFolder, usualLedger } from './home.js';
import { parseConfig } from './parse.js';
import { ConfigError, type Locate, startsWith } from './problems.js';
import { presetsIn } from './providers.js';
import { resolveConfig, resolveLedger } from './resolve.js';
import { isMapping, valueAt } from './tree.js';
import { type Env, substitute } from './variables.js';

export const DEFAULT_FILE = 'understudy.yaml';

const LITELLM_SECTION = /(?:^|(?:^|\{)\s{0,8}")(?:model_list|(?:litellm|router|general)_settings)"?:/m;

export interface ConfigSource {
  file?: string;
  /** Targets for the route `*`. */
  chain?: readonly string[];
  cwd?: string;
  env?: Env;
  /** In place of the disk. It is asked only for `pathsOf` the source. */
  read?: typeof readText;
}

export interface LoadedConfig {
  config: Config;
  /** The absolute path of the file, if there is one. */
  file: string | undefined;
  /** The variables of `.env` and of the real environment, which wins where both set one. */
  env: Env;
}

function refuseLiteLlm(text: string, name: string): void {
  if (!LITELLM_SECTION.test(text) || /^(?:routes|providers):/m.test(text)) return;
  const output = basename(name) === DEFAULT_FILE ? 'imported.yaml' : DEFAULT_FILE;
  throw new ConfigError(
    `${name}: this is a config for LiteLLM. Convert it with \`understudy import ${name} > ${output}\`.`,
  );
}

/** Explains the mistake of passing a config file where the command line expects targets. */
async function refuseFileAsTarget({ chain = [], cwd = '.' }: ConfigSource): Promise<void> {
  const name = chain.find((target) => /\.ya?ml$/i.test(target));
  if (!name) return;
  refuseLiteLlm((await readText(resolve(cwd, name))) ?? '', name);
  throw new ConfigError(`${name} is no target. To use it as the config, write --config ${name}.`);
}

function namesToTry(given: string | undefined, real: Env): string[] {
  if (given !== undefined) return [given];
  const names = [DEFAULT_FILE, 'understudy.yml'];
  const usual = usualFolder(real);
  return usual ? [...names, ...names.map((name) => join(usual, name))] : names;
}

/** A later file's variables replace an earlier one's. */
function envFilesOf(cwd: string, baseDir: string, real: Env): string[] {
  const folders = new Set([baseDir, cwd, usualFolder(real) ?? cwd]);
  return [...folders].reverse().map((folder) => join(folder, '.env'));
}

/** Every path that a load or a reload may read. Most of them need not exist. */
export function pathsOf({ file, cwd: folder = '.', env: real = process.env }: ConfigSource): string[] {
  const cwd = resolve(folder);
  const configs = namesToTry(file, real).map((name) => resolve(cwd, name));
  return [...new Set(configs.flatMap((path) => [path, ...envFilesOf(cwd, dirname(path), real)]))];
}

async function findFile(given: string | undefined, cwd: string, real: Env, read: typeof readText) {
  for (const name of namesToTry(given, real)) {
    const path = resolve(cwd, name);
    const text = await read(path);
    if (text === undefined) continue;
    refuseLiteLlm(text, name);
    return { path, text, ...(await parseConfig(text, name)) };
  }
  if (given === undefined) return undefined;
  throw new ConfigError(
    `${given}: there is no such file. Check the path, or write one with \`understudy init\`.`,
  );
}

async function readLayer(file: string, real: Env, config: string, read: typeof readText): Promise<Env> {
  const { values, strays } = parseEnvFile((await read(file)) ?? '');
  for (const [name, line] of strays) {
    // Other programs may share the file, so a stray line matters only under a variable that this config
    // uses.
    const isUsed = config.includes(name) || presetsIn({ [name]: 'set' }).length > 0;
    if (!isUsed || real[name] !== undefined) continue;
    throw new ConfigError(
      `${file}:${line}: this line sets no variable. If it is the rest of ${name}, keep that on one line, with commas between keys.`,
    );
  }
  return values;
}

function inputFrom(env: Env): unknown {
  const names = presetsIn(env);
  const providers = Object.fromEntries(names.map((name) => [name, null]));
  return { providers, routes: names.length === 1 ? { '*': [`${names[0]}/*`] } : {} };
}

function withChain(input: unknown, chain: readonly string[]): unknown {
  if (chain.length === 0 || !isMapping(input)) return input;
  const routes = input.routes ?? {};
  return isMapping(routes) ? { ...input, routes: { ...routes, '*': chain } } : input;
}

export type Sources = Awaited<ReturnType<typeof readSources>>;

/** Reads the config's file and its variables. `layers` has those of each `.env`, and last the real ones. */
export async function readSources(source: ConfigSource) {
  const { file: given, cwd: folder = '.', env: real = process.env, read = readText } = source;
  const cwd = resolve(folder);
  const file = await findFile(given, cwd, real, read);
  const baseDir = file ? dirname(file.path) : cwd;
  const envFiles = envFilesOf(cwd, baseDir, real);
  const fromFiles = await Promise.all(envFiles.map((path) => readLayer(path, real, file?.text ?? '', read)));
  const layers = [...fromFiles, real];
  const entries = layers.flatMap((layer) => Object.entries(layer));
  const env: Env = Object.fromEntries(entries.filter(([, value]) => value !== undefined));
  return { file, baseDir, envFiles, layers, env };
}

/** Resolves `input`, which is the file's own or was made from it. */
export async function configFrom(
  { file, baseDir, env }: Sources,
  input: unknown,
  locate: Locate | undefined = file?.locate,
): Promise<Config> {
  const config = resolveConfig(input, { env, baseDir, locate });
  // Running requests get a turn between the steps of a reload.
  await nextTurn();
  // The price list is heavy, so it is loaded only for a budget.
  if (config.clients.some(({ budget }) => budget))
    await (await import('../features/spend/check-budgets.js')).checkBudgets(config, locate);
  return config;
}

/** Reads the config and `.env` afresh. It leaves `process.env` alone. */
export async function loadConfig(source: ConfigSource = {}): Promise<LoadedConfig> {
  const { chain = [] } = source;
  await refuseFileAsTarget(source);
  const sources = await readSources(source);
  const { file, env } = sources;
  const locate: Locate = (path) => {
    if (chain.length > 0 && startsWith(path, ['routes', '*'])) return { source: 'command line' };
    return file?.locate(path) ?? { source: '' };
  };
  const config = await configFrom(sources, withChain(file ? file.input : inputFrom(env), chain), locate);
  return { config, file: file?.path, env };
}

/** The file's tree, or its lines without their comments if it is not valid YAML. */
async function treeOrLines(text: string): Promise<unknown> {
  try {
    return (await parseConfig(text, '')).input;
  } catch {
    return /\bclients\b/.test(text) ? text.replace(/(^|\s)#.*/gm, '').split(/[\r\n]+/) : undefined;
  }
}

/**
 * As much as can be read of a config that may be invalid, with its variables filled in. It is undefined if the
 * file is missing, blank or no config at all, since that says nothing of whose keys were removed.
 */
export async function loadDraft(source: ConfigSource = {}): Promise<unknown> {
  const cwd = resolve(source.cwd ?? '.');
  const { env: real = process.env, read = readText } = source;
  for (const path of namesToTry(source.file, real).map((name) => resolve(cwd, name))) {
    const text = await read(path);
    if (text === undefined) continue;
    const layers = await Promise.all(envFilesOf(cwd, dirname(path), real).map((file) => read(file)));
    const values = layers.map((layer) => parseEnvFile(layer ?? '').values);
    const draft = text.trim() ? await treeOrLines(text) : undefined;
    const env = Object.assign({}, ...values, real);
    return typeof draft === 'object' ? substitute(draft, env, () => {}) : undefined;
  }
  return undefined;
}

/**
 * Reads `ledger` alone, so that whoever asks what was spent needs none of the keys. Where no config names one, it is
 * the one that `run` has made, if any.
 */
export async function loadLedger(source: ConfigSource = {}): Promise<Config['ledger']> {
  const { file, baseDir, env } = await readSources(source);
  const usual = usualLedger(source.env ?? process.env);
  const ledger = valueAt(file?.input, ['ledger']) ?? (usual && existsSync(usual) ? usual : undefined);
  return resolveLedger(ledger, { env, baseDir, locate: file?.locate });
}

/** Reads `admin_key` alone. Undefined if the config holds none, or only its hash. */
export async function loadAdminKey(source: ConfigSource = {}): Promise<string | undefined> {
  const { file, baseDir, env } = await readSources(source);
  if (!file || !isMapping(file.input)) return undefined;
  // A config must serve something, and this provider needs no key.
  const input = { providers: { ollama: null }, admin_key: file.input.admin_key };
  const { adminKey } = resolveConfig(input, { env, baseDir, locate: file.locate });
  return adminKey && HASH_PREFIX.test(adminKey) ? undefined : adminKey;
}

/** Reads the clients' `jwt` and `routes` alone, so that whoever signs a token needs none of the keys. */
export async function loadClients(source: ConfigSource = {}): Promise<Pick<Config, 'clients' | 'ledger'>> {
  const { file, baseDir, env } = await readSources(source);
  if (!file || !isMapping(file.input)) return { clients: [], ledger: undefined };
  const { clients, routes, ledger } = file.input;
  const signers = Object.entries(isMapping(clients) ? clients : {}).flatMap(([name, client]) =>
    isMapping(client) && client.jwt ? [[name, { jwt: client.jwt, routes: client.routes }]] : [],
  );
  // Only the routes' names matter here, and this provider needs no key.
  const names = Object.keys(isMapping(routes) ? routes : {}).map((name) => [name, ['ollama/any']]);
  const input = {
    providers: { ollama: null },
    routes: Object.fromEntries(names),
    clients: Object.fromEntries(signers),
    ledger,
  };
  return resolveConfig(input, { env, baseDir, locate: file.locate });
}
