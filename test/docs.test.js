// The manual, held to the product.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path/posix';
import { expect, it } from 'vitest';
import { referenceOf } from '../docs/reference.js';
import { jsonSchema } from '../src/config/json-schema.js';
import { check, run } from './cli/support.js';

const read = (page) => readFileSync(page, 'utf8');
const pages = [
  'README.md',
  ...readdirSync('docs', { recursive: true })
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
];
const found = (pattern) =>
  pages.flatMap((page) => [...read(page).matchAll(pattern)].map(([, text]) => [page, text]));

const KEYS = ['OPENAI', 'ANTHROPIC', 'GROQ', 'OPENROUTER'].map((name) => `${name}_API_KEY`);
const dummyFor = (name) =>
  name === 'REDIS_URL'
    ? 'redis://127.0.0.1'
    : name.endsWith('_URL')
      ? 'https://hooks.invalid'
      : `a-${name}`.padEnd(name.endsWith('_SECRET') ? 32 : 0, 'x');

it.each(found(/^```yaml\n(.*?)^```/gms).map(([page, yaml]) => ({ page, yaml })))(
  'a config in $page passes check',
  ({ yaml }) => {
    const names = [...KEYS, ...(yaml.match(/(?<=\$\{)\w+(?=\})/g) ?? [])];
    expect(check(yaml, Object.fromEntries(names.map((name) => [name, dummyFor(name)])))).toMatchObject({
      status: 0,
      stderr: '',
    });
  },
);

it('every relative link leads to a file, and to its heading', () => {
  const anchorsOf = (page) =>
    read(page)
      .match(/(?<=^#+ ).*/gm)
      .map((title) =>
        title
          .toLowerCase()
          .replace(/[^\w -]/g, '')
          .replaceAll(' ', '-'),
      );
  const links = found(/\]\((?!https?:)([^)]+)\)/g);
  const broken = links.filter(([page, link]) => {
    const [path, anchor] = link.split('#');
    const target = path ? join(dirname(page), path) : page;
    return !existsSync(target) || (anchor && !anchorsOf(target).includes(anchor));
  });
  expect([links.length > 50, broken]).toEqual([true, []]);
  expect(pages.slice(1).filter((page) => !read('README.md').includes(`(${page})`))).toEqual([]);
});

it('every file that a page names exists', () => {
  expect(
    found(/`((?:src|policies|providers|test|bench|deploy)\/[\w/.-]+)`/g).filter(
      ([, path]) => !existsSync(path),
    ),
  ).toEqual([]);
});

it('the reference is what `npm run docs` writes', () => {
  expect(read('docs/reference.md')).toBe(referenceOf(JSON.parse(jsonSchema())));
});

it('the commands and their options are those of --help', () => {
  const commands = run(['--help']).stdout.match(/(?<=^ {2})(?!help)[a-z]+/gm);
  expect(commands.filter((name) => !read('docs/tools.md').includes(`\`${name}\``))).toEqual([]);
  const helps = new Map(commands.map((name) => [name, run([name, '--help']).stdout]));
  const unknown = found(/(?:^|`|\$ )understudy ([a-z][^`\n#]*)/gm).filter(([, line]) => {
    const help = helps.get(line.split(' ')[0]);
    // What follows `--` belongs to the command that `run` starts.
    const [own] = line.split(' -- ');
    return !help || own.match(/--[a-z-]+/g)?.some((option) => !help.includes(option));
  });
  expect(unknown).toEqual([]);
});

it.each([
  ['@anthropic-ai/sdk/resources/messages/messages.d.ts', 'Model', /\bclaude-[a-z]+-\d[\w-]*/g],
  ['openai/resources/shared.d.ts', 'ChatModel', /\bgpt-\d(?:[\w.-]*\w)?/g],
])('the examples name only models that %s still lists', (file, type, name) => {
  const [listed] = read(`node_modules/${file}`).match(new RegExp(`^export type ${type} = .*`, 'm'));
  const shown = [
    ...pages,
    'src/cli/init.ts',
    'src/cli/main.ts',
    'deploy/proxy.yaml',
    'deploy/kubernetes/understudy.yaml',
  ];
  const named = shown.flatMap((page) => (read(page).match(name) ?? []).map((model) => [page, model]));
  expect(named).not.toEqual([]);
  expect(named.filter(([, model]) => !listed.includes(`'${model}'`))).toEqual([]);
});
