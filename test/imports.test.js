import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path/posix';
import { expect, test } from 'vitest';

const filesIn = (folder) =>
  readdirSync(folder, { recursive: true })
    .filter((name) => name.endsWith('.ts'))
    .map((name) => join(folder, name));

/** What a file loads when it runs: paths from the project's root, and names of packages. */
function importsOf(file) {
  const matches = readFileSync(file, 'utf8').matchAll(/^(?:import|export) (type )?[^;]*?from '([^']+)'/gm);
  const loaded = [...matches].filter(([, isType, name]) => !isType || name.startsWith('.'));
  return loaded.map(([, , name]) => (name.startsWith('.') ? join(dirname(file), name) : name));
}

function strays(folder, isAllowed) {
  const files = filesIn(folder);
  expect(files.length).toBeGreaterThan(3);
  return files.flatMap((file) =>
    importsOf(file).flatMap((name) => (isAllowed(name, file) ? [] : `${file}: ${name}`)),
  );
}

const isIn = (name, folder) => name.startsWith(`${folder}/`);
/** A policy or a dialect of several files has a folder to itself. */
const ownFolder = (file) =>
  file
    .split('/')
    .slice(0, file.startsWith('providers/dialects/') ? 3 : 2)
    .join('/');
const PURE_LIBRARY = /^(?:ajv(?:\/.*)?|jsonrepair|lru-cache|node:vm)$/;

test('the core imports nothing of ours, and no I/O', () => {
  expect(strays('src/core', (name) => isIn(name, 'src/core') || name === 'node:crypto')).toEqual([]);
});

test('a policy imports the core and its own group, and nothing else of ours', () => {
  const isAllowed = (name, file) =>
    file === 'policies/index.ts' ||
    isIn(name, 'src/core') ||
    isIn(name, ownFolder(file)) ||
    // Cooldowns, breakers and degradations share one rule of evidence.
    isIn(name, 'policies/evidence') ||
    PURE_LIBRARY.test(name);
  expect(strays('policies', isAllowed)).toEqual([]);
});

test('a provider imports the core, its own folder and what all dialects share', () => {
  const isAllowed = (name, file) =>
    // The files at the top are the tables of all the others.
    dirname(file) === 'providers' ||
    /^node:(?:crypto|buffer)$/.test(name) ||
    ['src/core', 'providers/dialects/common', ownFolder(file)].some((folder) => isIn(name, folder));
  expect(strays('providers', isAllowed)).toEqual([]);
});

test('the engine knows no policy, no provider and none of its listeners', () => {
  const known = ['src/core', 'src/engine', 'src/state', 'src/transport'];
  const isAllowed = (name) => name === 'node:timers/promises' || known.some((folder) => isIn(name, folder));
  expect(strays('src/engine', isAllowed)).toEqual([]);
});

test('policies and providers are handed the clock and the random source', () => {
  const files = ['src/core', 'policies', 'providers'].flatMap(filesIn);
  const impure = /Date\.now\(|new Date\(\)|Math\.random\(|randomUUID|setTimeout\(|process\.env/;
  expect(files.filter((file) => impure.test(readFileSync(file, 'utf8')))).toEqual([]);
});

test('the engine and the policies name no dialect and no vendor', () => {
  // The classifier's rules are about vendors' own words.
  const files = ['src/engine', 'policies']
    .flatMap(filesIn)
    .filter((file) => !isIn(file, 'policies/classify'));
  const named =
    /openai|anthropic|claude|gemini|bedrock|vertex|azure|groq|mistral|'(?:chat|messages|responses)'|\bchoices\b['[]|\bfinish_reason|\[DONE\]/i;
  const codeOf = (file) => readFileSync(file, 'utf8').replace(/\/\*[\s\S]*?\*\/|\/\/ .*/g, '');
  expect(files.flatMap((file) => named.exec(codeOf(file))?.map((word) => `${file}: ${word}`) ?? [])).toEqual(
    [],
  );
});
