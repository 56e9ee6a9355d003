import { describe, expect, test } from 'vitest';
import { after, ok, silent, simulate, status } from '../../support/simulation.js';

const stream = { stream: true };
const QUICK = after(200, ok);
const SLOW = after(8000, ok);

/** `a` answers as `world.a` says. Traffic is ten requests a second, and gives the reports of all of them. */
async function start({ b = QUICK, ...settings } = {}) {
  const world = { a: QUICK };
  const a = (call) => (typeof world.a === 'function' ? world.a(call) : world.a);
  const sim = await simulate({ a, b }, settings);
  async function traffic(seconds, fields = stream, patienceMs = 0) {
    const pending = [];
    for (let sent = 0; sent < seconds * 10; sent++) {
      const { done, leave } = sim.begin(typeof fields === 'function' ? fields(sent) : fields);
      if (patienceMs) setTimeout(leave, patienceMs);
      pending.push(done);
      await sim.pass(100);
    }
    return sim.finish(Promise.all(pending));
  }
  const verdict = () => sim.deps.state.fact('degradation', 'chat a/m');
  return { sim, world, traffic, verdict };
}

const servers = (reports) => reports.map(({ serving }) => serving?.target.provider.name ?? '-').join('');

describe('a target is degraded', () => {
  test.each([[stream], [{}]])('by calls that are still waiting, for %j', async (fields) => {
    const { world, traffic, verdict } = await start();
    await traffic(5, fields);
    world.a = SLOW;
    const reports = await traffic(10, fields);
    expect(servers(reports)).toMatch(/^a{25,45}b+$/);
    expect(verdict()).toMatchObject({ isDegraded: true, symptom: 'first_token', usual: 200 });
    expect(reports.at(-1).fallbacks).toMatchObject([{ reason: 'degraded' }]);
  });

  test('by failures that make no streak', async () => {
    const { world, traffic, verdict, sim } = await start({ route: { retry: false } });
    world.a = (call) => ((call.number % 5) % 2 ? status(500) : ok(call));
    await traffic(10);
    expect([verdict().symptom, sim.deps.state.fact('breaker', 'chat a/m')]).toEqual(['failures', undefined]);
    expect(sim.callsOn('a')).toBeLessThan(50);
  });

  test('by callers who give up, with no history', async () => {
    const { world, traffic } = await start();
    world.a = silent;
    expect(servers(await traffic(10, stream, 3000))).toMatch(/^-{55,70}b+$/);
  });

  test('by a stated threshold, and never with `slow: false`', async () => {
    for (const [slow, pattern] of [
      [{ first_token: '1s' }, /^a{20,35}b+$/],
      [false, /^a+$/],
    ]) {
      const { world, traffic } = await start({
        route: { slow: { first_token: '2s' } },
        targets: { a: { slow } },
      });
      world.a = SLOW;
      expect(servers(await traffic(6))).toMatch(pattern);
    }
  });
});

describe('no one is moved', () => {
  test.each([
    ['huge prompts', { ...stream, messages: [{ role: 'user', content: 'word '.repeat(20_000) }] }],
    ['more effort', { ...stream, reasoning_effort: 'high' }],
    ['JSON with a higher limit', { max_tokens: 9000 }],
  ])('by %s', async (_name, fields) => {
    const { world, traffic, verdict } = await start();
    await traffic(10, (sent) => (sent % 2 ? stream : {}));
    world.a = SLOW;
    await traffic(20, fields);
    expect(verdict()).toBeUndefined();
  });

  test('by a model that is slow half the time from the start', async () => {
    const { world, traffic, verdict } = await start();
    world.a = (call) => (call.number % 2 ? SLOW : QUICK)(call);
    await traffic(60);
    expect(verdict()).toBeUndefined();
  });

  test('by timeouts that are shorter than the usual wait', async () => {
    const { world, traffic, verdict } = await start();
    world.a = after(4000, ok);
    await traffic(10);
    await traffic(20, stream, 2000);
    expect(verdict()).toBeUndefined();
  });

  test('to a target that is as slow, and no call is doubled', async () => {
    const { world, traffic, sim } = await start({ b: SLOW, route: { hedge: 'auto' } });
    await traffic(5);
    world.a = SLOW;
    await traffic(30);
    const calls = sim.calls.length;
    expect([servers(await traffic(5)), sim.calls.length - calls]).toEqual(['a'.repeat(50), 50]);
  });
});

describe('a degraded target', () => {
  async function degraded(settings) {
    const started = await start(settings);
    await started.traffic(5);
    started.world.a = SLOW;
    await started.traffic(6);
    return started;
  }

  test('gets one probe a cooldown, and its slowness does not become its usual', async () => {
    const { traffic, verdict } = await degraded();
    const probes = (await traffic(300)).filter(({ attempts }) => attempts[0].target.provider.name === 'a');
    expect(probes.map(({ attempts }) => attempts[0].probe)).toEqual(Array(9).fill(true));
    expect(verdict()).toMatchObject({ isDegraded: true, usual: 200 });
  });

  test('gets heavy traffic back by degrees', async () => {
    let draws = 0;
    const { world, traffic, verdict } = await degraded({ random: () => (++draws * 0.618_034) % 1 });
    world.a = after(1500, ok);
    const served = servers(await traffic(80));
    const shares = [35, 45, 70].map(
      (second) => served.slice(second * 10, second * 10 + 100).replaceAll('b', '').length,
    );
    expect([verdict().isDegraded, shares[0] < shares[1], shares[1] < 90, shares[2]]).toEqual([
      false,
      true,
      true,
      100,
    ]);
  });

  test('returns soon after a hang, although the calls from that time stay stuck', async () => {
    const { world, traffic, verdict, sim } = await start();
    const send = async (seconds) => {
      for (let sent = 0; sent < 2 * seconds; sent++) {
        sim.begin();
        await sim.pass(500);
      }
    };
    await traffic(5, {});
    world.a = silent;
    await send(60);
    expect(verdict().isDegraded).toBe(true);
    world.a = QUICK;
    await send(40);
    expect(verdict().isDegraded).toBe(false);
    await send(600);
    expect([verdict().isDegraded, sim.calls.at(-1).name, sim.deps.state.fact('breaker', 'chat a/m')]).toEqual(
      [false, 'a', undefined],
    );
  });

  test('still serves when the others fail', async () => {
    const { sim } = await degraded({ b: status(500), route: { retry: false } });
    expect((await sim.request(stream)).outcome).toBe('success');
  });
});

test.each([[stream], [{}]])(
  '`hedge: auto` races a call that is far past its usual, for %j',
  async (fields) => {
    const { world, traffic, sim } = await start({ route: { hedge: 'auto' } });
    await traffic(5, fields);
    expect(sim.callsOn('b')).toBe(0);
    world.a = SLOW;
    const { call, endedAt, rescues } = await sim.request(fields);
    expect([endedAt - call.startedAt, rescues]).toEqual([2400, ['hedge']]);
  },
);

test('the drill `slow` holds a reply back', async () => {
  const { sim } = await start({ targets: { a: { chaos: { rate: 1, faults: ['slow'] } } } });
  const { call, endedAt, outcome } = await sim.request();
  expect([endedAt - call.startedAt, outcome]).toEqual([8000, 'success']);
});
