import { expect, it } from 'vitest';
import { resolveConfig } from '../../src/config/index.js';
import { Routing } from '../../src/config/routing.js';

const at = { base_url: 'http://127.0.0.1:1/v1' };
const configOf = (routes) => resolveConfig({ providers: { a: at, b: at }, routes }, { env: {} });
const routing = new Routing(
  configOf({
    '*': ['b/vendor/*'],
    'big-*': ['a/big-*', 'b/spare'],
    'big-fast-*': ['a/*-fast'],
    'big-one': ['b/one'],
    'b/x*x': ['a/*'],
  }),
);

it.each([
  ['big-2', 'big-*', ['a/big-2', 'b/spare']],
  ['big-fast-2', 'big-fast-*', ['a/2-fast']],
  ['big-one', 'big-one', ['b/one']],
  ['big-$&', 'big-*', ['a/big-$&', 'b/spare']],
  ['b/x1x', 'b/x*x', ['a/1']],
  ['b/x', 'direct', ['b/x']],
  ['small', '*', ['b/vendor/small']],
])('%s goes to the route %s', (model, name, ids) => {
  const route = routing.find(model, 'chat', true);
  expect([route.name, route.targets.map(({ id }) => id)]).toEqual([name, ids]);
});

it("keeps a caller's name out of the labels, and gives it a breaker of its own", () => {
  expect(routing.find('big-2', 'chat', false).targets).toMatchObject([
    { model: 'big-2', label: 'other', breakerKey: 'big-* a/big-2' },
    { model: 'spare', label: 'spare', breakerKey: 'big-* b/spare' },
  ]);
});

it('refuses a pattern with two stars', () => {
  expect(() => configOf({ '*-*': ['a/*'] })).toThrow('a pattern has one `*`');
});
