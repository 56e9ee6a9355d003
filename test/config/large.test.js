// A large config is parsed on a thread of its own, which only the built command can start.
import { expect, it } from 'vitest';
import { check } from '../cli/support.js';

const HEAD = 'routes: { chat: [ollama/any] }\nclients:\n  first: &usual { rpm: 60, routes: [chat] }\n';
const clients = Array.from({ length: 3000 }, (_, at) => `  team-${at}: { <<: *usual, keys: [key-${at}] }\n`);
const LARGE = HEAD + clients.join('');

it('reads 3,000 clients that share an anchor', () => {
  expect(check(LARGE).stdout).toMatch(/team-2999 +1 key.*60 rpm/);
});

it.each([
  ['  last: { rpm: many }\n', /^understudy.yaml:3004: clients.last.rpm: /],
  ['  last: *missing\n', /^understudy.yaml:3004: not valid YAML: an alias has no anchor/],
])('names the line of the mistake in %j', (line, message) => {
  expect(check(LARGE + line)).toMatchObject({ status: 1, stderr: expect.stringMatching(message) });
});
