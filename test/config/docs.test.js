import { readdirSync, readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { readDocument } from '../../src/config/document.js';
import { jsonSchema } from '../../src/config/json-schema.js';
import { placeOf } from '../../src/config/problems.js';
import { valueAt } from '../../src/config/tree.js';
import { validate } from '../../src/config/validate.js';

const root = new URL('../../', import.meta.url);
const read = (page) => readFileSync(new URL(page, root), 'utf8');
const pages = [
  ...readdirSync(root).filter((name) => name === 'README.md'),
  ...readdirSync(new URL('docs', root))
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
];

const SHOWN = [
  ...['README.md', 'docs/configuration.md', 'docs/credentials.md', 'docs/providers.md'],
  ...['src/cli/init.ts', 'src/cli/main.ts', 'deploy/proxy.yaml', 'deploy/kubernetes/understudy.yaml'],
];

const examples = pages.flatMap((page) =>
  [...read(page).matchAll(/^```ya?ml\n(.*?)^```/gms)]
    .filter(([, yaml]) => /^(providers|routes):/m.test(yaml))
    .map(([, yaml], at) => [`${page}, example ${at + 1}`, yaml]),
);

it.each(examples)('%s is a well-formed config', (name, yaml) => {
  const { input } = readDocument(yaml, name);
  // An example may leave out a route's targets, and its variables have no values here.
  const isExcused = (place) => {
    const value = valueAt(input, place);
    return value === undefined ? place.at(-1) === 'targets' : String(value).includes('${');
  };
  const { problems } = validate(structuredClone(input));
  expect(problems.filter((problem) => problem.key || !isExcused(placeOf(problem)))).toEqual([]);
});

it('the reference names every key, apart from those under `limits`', () => {
  const keys = new Set();
  const collect = (node) => {
    if (typeof node !== 'object' || node === null) return;
    for (const key of Object.keys(node.properties ?? {})) keys.add(key);
    for (const [name, child] of Object.entries(node)) if (name !== 'limits') collect(child);
  };
  collect(JSON.parse(jsonSchema()));
  const named = new Set(
    read('docs/configuration.md')
      .match(/`[^`\n]+`/g)
      .flatMap((code) => code.match(/[\w$]+/g) ?? []),
  );
  expect(keys).toContain('first_token');
  expect([...keys].filter((key) => !named.has(key))).toEqual([]);
});

it.each([
  ['@anthropic-ai/sdk/resources/messages/messages.d.ts', 'Model', /\bclaude-[a-z]+-\d[\w-]*/g],
  ['openai/resources/shared.d.ts', 'ChatModel', /\bgpt-\d(?:[\w.-]*\w)?/g],
])('the examples name only models that %s still lists', (file, type, name) => {
  const [listed] = read(`node_modules/${file}`).match(new RegExp(`^export type ${type} = .*`, 'm'));
  const named = SHOWN.flatMap((page) => (read(page).match(name) ?? []).map((model) => [page, model]));
  expect(named).not.toEqual([]);
  expect(named.filter(([, model]) => !listed.includes(`'${model}'`))).toEqual([]);
});
