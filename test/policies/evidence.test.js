import { describe, expect, test } from 'vitest';
import {
  after,
  asking,
  cutStream,
  from,
  ok,
  silent,
  simulate,
  status,
  unreachable,
} from '../support/simulation.js';
import { completion } from '../support/upstream.js';

const [ANN, BOB] = [from('ann'), from('bob')];
const stream = { stream: true };
const FIREWALL = { status: 403, chunks: ['<title>Attention Required!</title>'] };

const onOdd = (reply) => (call) => {
  const chosen = call.body.messages.at(-1).content.startsWith('odd') ? reply : ok;
  return typeof chosen === 'function' ? chosen(call) : chosen;
};
const verdicts = ({ deps }) =>
  ['breaker', 'cooldown', 'degradation'].flatMap((kind) => deps.state.facts.all(kind));
const serverOf = ({ serving }) => serving?.target.provider.name;
const triedBy = ({ attempts }) => attempts.map(({ target }) => target.provider.name).join('');

/** Sends so many requests, one after another, and gives the targets that each was tried on. */
async function inTurn(sim, count, fieldsOf, headers) {
  const tried = [];
  for (let n = 0; n < count; n++) tried.push(triedBy(await sim.request(fieldsOf(n), headers)));
  return tried;
}

describe('a breaker', () => {
  test("counts one request's retries once", async () => {
    const sim = await simulate({ a: onOdd(status(500)), b: ok }, { route: { retry: { attempts: 9 } } });
    await inTurn(sim, 4, (n) => asking(`odd ${n}`));
    expect([verdicts(sim), triedBy(await sim.request())]).toEqual([[], 'a']);
  });

  test.each([
    ['a 500', status(500), ['aaab', 'aab', 'ab', 'ab', 'ab', 'b']],
    ['an overload', status(529), ['aaab', 'aab', 'b', 'b', 'b', 'b']],
    ['a refused connection', unreachable(), ['aaab', 'aab', 'b', 'b', 'b', 'b']],
  ])('opens for a lone caller whose every request meets %s', async (_name, reply, tried) => {
    const sim = await simulate({ a: reply, b: ok });
    expect(await inTurn(sim, 6, () => ({}))).toEqual(tried);
    expect(verdicts(sim)).toMatchObject([{ kind: 'breaker', open: true }]);
  });

  test('stays closed while another caller is served, and the failing caller alone is kept away', async () => {
    const sim = await simulate({ a: onOdd(status(503)), b: ok });
    await sim.request({}, BOB);
    expect(await inTurn(sim, 3, (n) => asking(`odd ${n}`), ANN)).toEqual(['aaab', 'aab', 'b']);
    expect([verdicts(sim), triedBy(await sim.request({}, BOB))]).toEqual([[], 'a']);
    await sim.pass(30_000);
    expect(await inTurn(sim, 2, () => ({}), ANN)).toEqual(['a', 'a']);
  });

  test("is not opened by a bystander's one stray failure, and is by two", async () => {
    const world = { failures: 0 };
    const a = (call) => (world.failures-- > 0 ? status(500) : onOdd(status(500))(call));
    const sim = await simulate({ a, b: ok });
    for (const [failures, tried] of [
      [1, 'aa'],
      [2, 'aab'],
    ]) {
      await sim.request({}, BOB);
      await sim.finish(
        Promise.all([1, 2, 3, 4].map((n) => sim.begin(asking(`odd ${n}`), from(`ann ${failures}`)).done)),
      );
      world.failures = failures;
      expect(triedBy(await sim.request({}, BOB))).toBe(tried);
    }
  });

  test("that rests on one caller's word holds back no other, until that one fails too", async () => {
    const replies = { a: onOdd(status(503)), b: ok };
    const sim = await simulate(replies);
    await inTurn(sim, 2, (n) => asking(`odd ${n}`), ANN);
    expect(triedBy(await sim.request({}, BOB))).toBe('a');
    expect(verdicts(sim)).toMatchObject([{ open: false }]);

    await sim.pass(30_000);
    replies.a = status(503);
    await inTurn(sim, 2, () => ({}), ANN);
    expect([triedBy(await sim.request({}, BOB)), triedBy(await sim.request({}, from('cy')))]).toEqual([
      'ab',
      'b',
    ]);
  });

  test('tells of the outage of a lone agent that repeats one request, and holds back no other request', async () => {
    const sim = await simulate({ a: onOdd(status(500)), b: onOdd(status(500)) });
    await inTurn(sim, 3, () => asking('odd'));
    expect(verdicts(sim)).toMatchObject([{ open: true }, { open: true }]);
    expect((await sim.request()).fallbacks).toEqual([]);
  });

  test('is not opened by attempts that hung before the target recovered', async () => {
    const replies = { a: silent, b: ok };
    const sim = await simulate(replies, { route: { slow: false } });
    const stuck = Array.from({ length: 9 }, () => sim.begin().done);
    await sim.pass(1000);
    replies.a = ok;
    await sim.request();
    await sim.finish(Promise.all(stuck));
    expect([verdicts(sim), triedBy(await sim.request())]).toEqual([[], 'a']);
  });
});

describe('a key', () => {
  test('is not blamed for a request that every key is refused for', async () => {
    const sim = await simulate({ a: onOdd(FIREWALL) }, { keys: 3 });
    expect(triedBy(await sim.request(asking('odd')))).toBe('aaa');
    expect([verdicts(sim), serverOf(await sim.request())]).toEqual([[], 'a']);
  });

  test('is blamed at once for what the provider says of the account', async () => {
    const sim = await simulate({ a: status(403, 'Country, region, or territory not supported'), b: ok });
    expect([triedBy(await sim.request({}, ANN)), triedBy(await sim.request({}, BOB))]).toEqual(['ab', 'b']);
  });

  test("is blamed for one caller after two requests, and for all after another caller's", async () => {
    const sim = await simulate({ a: FIREWALL, b: ok });
    expect(await inTurn(sim, 3, (n) => asking(`${n}`), ANN)).toEqual(['ab', 'ab', 'b']);
    expect([triedBy(await sim.request({}, BOB)), triedBy(await sim.request({}, from('cy')))]).toEqual([
      'ab',
      'b',
    ]);
  });

  test('that is in doubt turns no request away', async () => {
    const sim = await simulate({ a: onOdd(FIREWALL) });
    await inTurn(sim, 3, (n) => asking(`odd ${n}`));
    expect(serverOf(await sim.request())).toBe('a');
  });
});

test("one caller's slow questions degrade the target for no other", async () => {
  const sim = await simulate({ a: (call) => onOdd(after(4500, ok))(call), b: ok });
  await inTurn(sim, 40, () => ({}), BOB);
  await sim.finish(
    Promise.all(Array.from({ length: 16 }, (_, n) => sim.begin(asking(`odd ${n}`), ANN).done)),
  );
  expect([verdicts(sim), triedBy(await sim.request({}, BOB))]).toEqual([[], 'a']);
});

describe("a caller's own retry", () => {
  test('of a stream that broke goes to the next target, and on round the route', async () => {
    const sim = await simulate({ a: cutStream, b: cutStream, c: cutStream });
    expect(await inTurn(sim, 5, () => stream)).toEqual(['a', 'b', 'c', 'a', 'b']);
  });

  test('moves no other request, however alike', async () => {
    const long = 'The same long opening. '.repeat(100);
    const sim = await simulate({ a: (call) => (call.number === 1 ? cutStream : ok)(call), b: ok });
    const send = async (ending, headers) =>
      serverOf(await sim.request(asking(long + ending, stream), headers));
    await send('One', ANN);
    const servers = [
      await send('Two', ANN),
      await send('One', BOB),
      await send('One', ANN),
      await send('One', ANN),
    ];
    expect(servers).toEqual(['a', 'a', 'b', 'a']);
  });

  test('is a new request after two minutes', async () => {
    const sim = await simulate({ a: cutStream, b: ok });
    await sim.request(stream);
    await sim.pass(120_000);
    expect(triedBy(await sim.request(stream))).toBe('a');
  });

  test.each([
    ['errors', status(500)],
    ['empty replies', (call) => ({ chunks: [JSON.stringify(completion(call, { content: '' }))] })],
  ])(
    'after %s everywhere gets one try at each target, and is served when one is back',
    async (_name, reply) => {
      const replies = { a: reply, b: reply };
      const sim = await simulate(replies);
      expect(await inTurn(sim, 4, () => ({}))).toEqual(['aaabbb', 'ab', 'ab', 'ab']);
      replies.b = ok;
      expect(serverOf(await sim.request())).toBe('b');
    },
  );
});
