import { hostname } from 'node:os';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { messageOf } from '../../../src/features/notify/text.js';
import { configOf, MINUTE, notifierOn } from './support.js';

const DOWN = 'a is down (overloaded): a/big, on the route chat. Next in line: b/spare.';
const BACK = 'a is back in use: a/big.';
const manyRoutes = (model) =>
  Object.fromEntries(Array.from({ length: 40 }, (_, n) => [`r${n}`, [`a/${model(n)}`, 'b/spare']]));

describe('a target', () => {
  test('is told of once when it goes down, however many probes fail, and once when it is back', async () => {
    const { down, up, pass } = notifierOn();
    down();
    expect(await pass()).toEqual([DOWN]);
    for (let probe = 0; probe < 20; probe++) {
      down();
      expect(await pass(5 * MINUTE)).toEqual([]);
    }
    up();
    expect(await pass(20 * MINUTE)).toEqual([BACK]);
    down();
    expect(await pass()).toEqual([DOWN]);
  });

  test('that is back before it was told of is still told of, in order', async () => {
    const { down, up, pass } = notifierOn();
    down();
    up();
    expect(await pass(5000)).toEqual([DOWN, BACK]);
  });

  test('that flaps for hours makes four messages', async () => {
    const { down, up, pass } = notifierOn();
    const messages = [];
    for (let round = 0; round < 40; round++) {
      down();
      messages.push(...(await pass(30_000)));
      up();
      messages.push(...(await pass((1 + (round % 8)) * MINUTE)));
    }
    expect(messages).toEqual([
      DOWN,
      BACK,
      expect.stringMatching(/^a is down again .* steady for 10 minutes/),
    ]);
    expect(await pass(60 * MINUTE)).toEqual(['a is back in use, and has been steady for 10 minutes: a/big.']);
  });

  test('that degrades is told of with its usual, and again only if it goes down', async () => {
    const { degrade, down, up, pass } = notifierOn();
    degrade();
    expect(await pass()).toEqual([
      'a is degraded (silent for 8.0 s, usually 150 ms): a/big, on the route chat. Next in line: b/spare.',
    ]);
    degrade(true, { symptom: 'failures' });
    expect(await pass()).toEqual([]);
    down();
    expect(await pass()).toEqual([DOWN]);
    up();
    expect(await pass()).toEqual([]);
    degrade(false);
    expect(await pass()).toEqual([BACK]);
  });

  test('with nothing healthy behind it says so', async () => {
    const { down, pass } = notifierOn();
    down();
    down('chat b/spare');
    expect(await pass()).toEqual([
      'a is down (overloaded): a/big, on the route chat. No healthy target is left on the route chat.',
      'b is down (overloaded): b/spare, on the route chat. No healthy target is left on the route chat.',
    ]);
  });

  test('is named as the config has it, and not as a caller wrote it', async () => {
    const { down, pass } = notifierOn({ '*': ['a/*'] });
    down('* a/words of a caller');
    down('direct a/more of them');
    const [text] = await pass();
    expect(text).toMatch(/^a is down \(overloaded\): a\/\*, on 2 routes/);
    expect(text).not.toMatch(/caller|them/);
  });

  test('that a reload removes does not hide the next outage', async () => {
    const { host, notifier, down, pass } = notifierOn();
    down();
    await pass();
    host.config = configOf({ chat: ['a/new', 'b/spare'] });
    notifier.incidents.reloaded();
    expect(await pass(2 * MINUTE)).toEqual([]);
    down('chat a/new');
    expect(await pass()).toEqual([DOWN.replace('big', 'new')]);
  });
});

describe('a provider', () => {
  test('that is down on 40 routes makes one message, even if they find out one by one', async () => {
    const { down, up, pass } = notifierOn(manyRoutes(() => 'big'));
    for (let n = 0; n < 30; n++) down(`r${n} a/big`);
    expect(await pass()).toEqual([
      'a is down (overloaded): a/big, on 30 routes (r0, r1, r10, r11, r12 and 25 more). Next in line: b/spare.',
    ]);
    for (let n = 30; n < 40; n++) {
      down(`r${n} a/big`);
      expect(await pass(5 * MINUTE)).toEqual([]);
    }
    up('r0 a/big');
    expect(await pass()).toEqual([BACK]);
  });

  test('is back only when its other models have recovered or gone untried', async () => {
    const { down, up, pass } = notifierOn(manyRoutes((n) => `m${n}`));
    down('r0 a/m0');
    down('r1 a/m1');
    await pass();
    up('r0 a/m0');
    expect(await pass(20_000)).toEqual([]);
    expect(await pass(20_000)).toEqual(['a is back in use: a/m0. Not tried since it failed: a/m1.']);
  });

  test('is not back while it is still degraded on another route', async () => {
    const { degrade, pass } = notifierOn({ chat: ['a/big'], code: ['a/big'] });
    degrade(true, { usual: 0 });
    degrade(true, { usual: 0, id: 'code a/big' });
    expect(await pass()).toEqual([expect.stringContaining('(silent for 8.0 s): a/big, on 2 routes')]);
    degrade(false);
    expect(await pass(MINUTE)).toEqual([]);
    expect(await pass(5 * MINUTE)).toEqual([BACK]);
  });

  test('with one model that has long been down is told of again when others follow', async () => {
    const { down, pass } = notifierOn(manyRoutes((n) => `m${n}`));
    down('r0 a/m0');
    await pass(60 * MINUTE);
    for (const n of [1, 2]) down(`r${n} a/m${n}`);
    expect(await pass()).toEqual([expect.stringContaining('a/m0, a/m1 and a/m2, on 3 routes')]);
    down('r3 a/m3');
    expect(await pass()).toEqual([]);
  });
});

describe('a key', () => {
  test('is named by its place and fingerprint, once, and those that die together share a message', async () => {
    const { refuseKey, pass } = notifierOn();
    const [first, second] = [refuseKey(0, 'auth'), refuseKey(1, 'billing')];
    expect(await pass()).toEqual([
      `Key 1 of 2 for a (${first}) was refused as invalid or revoked. No key for a works.\n` +
        `Key 2 of 2 for a (${second}) is out of credit. No key for a works.`,
    ]);
    await pass(60 * MINUTE);
    refuseKey(0, 'auth');
    expect(await pass()).toEqual([]);
  });

  test('that is refused many models is one line, and one that is rate limited is none', async () => {
    const { refuseKey, pass } = notifierOn();
    refuseKey(0, 'rate_limit', 'big');
    const [fingerprint] = ['x', 'y'].map((model) => refuseKey(1, 'forbidden', model));
    expect(await pass()).toEqual([`Key 2 of 2 for a (${fingerprint}) was refused access to a model.`]);
  });
});

test('a budget is told of as it nears and as it reaches its end, once for each period and limit', async () => {
  const { host, pass } = notifierOn();
  const at = (fields) => {
    host.budgets = () => [{ client: 'web', per: 'week', periodStart: 0, limitUsd: 100, ...fields }];
    return pass();
  };
  expect(await at({ spentUsd: 89 })).toEqual([]);
  expect(await at({ spentUsd: 91.5 })).toEqual([
    'The client web has spent 91% of its budget ($91.50 of $100.00 a week).',
  ]);
  expect(await at({ spentUsd: 99 })).toEqual([]);
  expect(await at({ spentUsd: 100 })).toEqual([expect.stringContaining('has used up its budget')]);
  expect(await at({ spentUsd: 101 })).toEqual([]);
  expect(await at({ spentUsd: 110, limitUsd: 110 })).toHaveLength(1);
  expect(await at({ spentUsd: 100, periodStart: 1 })).toHaveLength(1);
  expect(await at({ spentUsd: 0, limitUsd: 0 })).toEqual([]);
});

test('a refused reload gives its host and lines, and none of the text of its cause', async () => {
  const { host, pass } = notifierOn();
  host.refusedReload = { at: 0, cause: 'understudy.yaml:12: providers.a: unknown key "hunter2".' };
  const [text, ...others] = await pass(10 * MINUTE);
  expect(text).toContain(`refused on ${hostname().split('.')[0]}`);
  expect(text).toContain('(line 12)');
  expect(text).not.toContain('hunter2');
  expect(others).toEqual([]);
});

describe('a message', () => {
  test('can mention no one and link to nothing', () => {
    const pieces = ['<!channel>', '<@U1>', '@here', '#general', '[a](b)', 'http', '://', 'mailto:', 'www'];
    const piece = fc.constantFrom(...pieces, '.', 'com', 'x', '&lt;', '\n', '\u202e', ' ');
    fc.assert(
      fc.property(fc.array(piece), (parts) => {
        expect(messageOf([parts.join('')])).not.toMatch(/[<>@#&[\]\n\u202e]|:\S|\.[a-z]{2}/);
      }),
      { seed: 1 },
    );
    expect(messageOf(['gpt-4.1: $1.50.'])).toBe('Understudy: gpt-4.1: $1.50.');
  });

  test('is bounded, and says what it left out', () => {
    const text = messageOf(Array(60).fill('x'.repeat(5000)));
    expect(text.length).toBeLessThan(17_000);
    expect(text).toMatch(/\nAnd 40 more\.$/);
  });
});
