import { describe, expect, it } from 'vitest';
import { namedEventOf } from '../../../src/core/index.js';
import { account, ask, user } from '../../providers/dialects/responses/account.js';
import { message, streamOf } from '../../providers/dialects/responses/support.js';
import { startChain } from '../../support/proxy.js';
import { answers, inOrder, isDown, throttles } from '../../support/upstream.js';

const SPEAKS = { endpoints: ['responses'] };
const KEYS = { ...SPEAKS, keys: ['one', 'two', 'three'] };
const route = { retry: false, stay_for: false };
const keysOf = ({ calls }) => calls.map(({ key }) => key);
const referTo = ({ output }) => output.map(({ id }) => ({ type: 'item_reference', id }));
const after = (...turns) => ({
  input: [user('Hello'), ...turns.flatMap((items) => [...items, user('More')])],
});

describe("a reply's items", () => {
  it.each([
    ['sealed reasoning', false, ({ output }) => output.map(({ id, ...item }) => item)],
    ['ids', true, ({ output }) => output.map(({ encrypted_content, ...item }) => item)],
    ['references', true, referTo],
  ])('go back to their key, by their %s', async (_, store, kept) => {
    const { proxy, a } = await startChain({ a: account('a') }, { providers: { a: KEYS } });
    const first = await ask(proxy, { store }, true);
    for (let turn = 0; turn < 2; turn++) await ask(proxy, { store, ...after(kept(first)) });
    expect(keysOf(a)).toEqual(Array(3).fill(a.calls[0].key));
    expect(a.calls[2].body.input).toHaveLength(4);
  });

  it('are kept from another key while their own rests', async () => {
    const script = inOrder(account('a'), throttles(60), account('a'));
    const { proxy, a } = await startChain({ a: script }, { providers: { a: KEYS } });
    await ask(proxy, after((await ask(proxy, {})).output));
    expect(a.calls).toHaveLength(3);
    expect(a.calls[2].body.input).toEqual([
      user('Hello'),
      { role: 'assistant', content: 'Answer 1 of a.' },
      user('More'),
    ]);
  });

  it('each go to their own provider, through a switch and back', async () => {
    const scripts = { a: inOrder(account('a'), isDown, account('a')), b: account('b') };
    const { proxy, a, b } = await startChain(scripts, { route, providers: { a: SPEAKS, b: SPEAKS } });
    const first = await ask(proxy, {});
    const second = await ask(proxy, after(first.output));
    await ask(proxy, after(first.output, second.output));
    expect([a.calls.length, b.calls.length]).toEqual([3, 1]);
    expect(a.calls[2].body.input.slice(1, 3)).toEqual(first.output);
    expect(a.calls[2].text).toContain('Answer 1 of b.');
  });

  it('draw their conversation to its maker, among targets that share the load', async () => {
    const targets = [{ group: ['a/m', 'b/m'] }];
    let draws = 0;
    const options = { random: () => (draws++ * 0.37) % 1 };
    const { proxy, a, b } = await startChain(
      { a: account('a'), b: account('b') },
      { route: { targets }, providers: { a: SPEAKS, b: SPEAKS }, options },
    );
    const { output } = await ask(proxy, {});
    for (let turn = 0; turn < 8; turn++) await ask(proxy, after(output));
    expect([a.calls.length, b.calls.length].sort()).toEqual([0, 9]);
  });
});

describe('without a store', () => {
  it('a reference to what the proxy named is refused with the setting, by any target', async () => {
    const providers = { a: SPEAKS, b: { endpoints: ['chat'] } };
    const { proxy } = await startChain(
      { a: inOrder(isDown, account('a')), b: answers('Hi') },
      { route, providers },
    );
    const first = await ask(proxy, {});
    for (const fields of [{ previous_response_id: first.id }, after(referTo(first))])
      await expect(ask(proxy, fields)).rejects.toThrow(/^400 .*"store"/);
  });

  it('a resumed answer is not taken up from the half that its maker has', async () => {
    const goesOn = (_call, response) =>
      response.end(
        streamOf([message('Answer 1 of a. And more.')])
          .map(namedEventOf)
          .join(''),
      );
    const scripts = { a: inOrder(account('a', 'response.output_text.done'), goesOn) };
    const { proxy, a } = await startChain(scripts, { route: { resume: true }, providers: { a: SPEAKS } });
    const { id } = await ask(proxy, {}, true);
    await expect(ask(proxy, { previous_response_id: id })).rejects.toThrow(/^400 .*"store".*joined/);
    expect(a.calls).toHaveLength(2);
  });
});
