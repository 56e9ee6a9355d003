import { expect, test } from 'vitest';
import { ok, simulate, status, throttled, unreachable } from '../../support/simulation.js';

const route = { wait_out: '10m' };
const downFor =
  (ms, reply = status(503)) =>
  (call) =>
    call.at < ms ? reply : ok(call);

test('waiting calls share the probes, and are released by degrees', async () => {
  const sim = await simulate({ a: downFor(300_000), b: status(500) }, { route });
  const reports = await sim.together(200);
  expect(reports.filter(({ outcome }) => outcome !== 'success')).toEqual([]);
  const between = (from, to) => sim.calls.filter(({ at }) => at >= from && at < to).length;
  expect(between(10_000, 300_000)).toBeLessThanOrEqual((2 * 290) / 3);
  const backAt = sim.calls.find(({ name, at }) => name === 'a' && at >= 300_000).at;
  expect(backAt).toBeLessThan(305_000);
  expect(between(backAt, backAt + 2000)).toBeLessThan(20);
  expect(sim.calls.at(-1).at - backAt).toBeLessThan(15_000);
});

test.each([
  ['an overload', status(503)],
  ['server errors', status(500)],
  ['a limit behind a gateway', status(429, 'The model is temporarily rate-limited upstream.')],
  ['being offline', unreachable('ENOTFOUND')],
])('one call outlasts %s, and is served within seconds of its end', async (_name, reply) => {
  const sim = await simulate({ a: downFor(100_000, reply) }, { route });
  const { outcome, endedAt, call } = await sim.request();
  expect(outcome).toBe('success');
  expect(endedAt - call.startedAt).toBeLessThan(104_000);
  expect(sim.calls.length).toBeLessThan(42);
});

test('a wait that the provider names is kept', async () => {
  const sim = await simulate({ a: downFor(100_000, throttled(120)) }, { route });
  expect([(await sim.request()).outcome, sim.calls.length]).toEqual(['success', 2]);
});

test.each(['ECONNREFUSED', 'EAI_AGAIN', 'ENETUNREACH'])(
  'with no `wait_out`, Codex outlasts %s',
  async (code) => {
    const sim = await simulate(
      { a: downFor(840_000, unreachable(code)) },
      { dialect: 'responses', providers: { a: { endpoints: ['chat'] } } },
    );
    const other = await sim.request({ stream: true });
    expect(other.refusal).toMatchObject({ code: 'connection', final: false });
    expect((await sim.request({ stream: true }, { originator: 'codex_cli_rs' })).outcome).toBe('success');
  },
);

test('it ends with the error that says why', async () => {
  const sim = await simulate({ a: status(503) }, { route });
  const { refusal, endedAt, call } = await sim.request();
  expect([refusal.code, endedAt - call.startedAt]).toEqual(['overloaded', 600_000]);
});

test.each([
  [status(401, 'Incorrect API key provided.')],
  [status(400, "Invalid value for 'temperature': expected a number.")],
  [status(404, 'The model `m` does not exist.')],
])('what waiting cannot mend is told at once: %j', async (reply) => {
  const sim = await simulate({ a: reply }, { route });
  const { endedAt, call, refusal } = await sim.request();
  expect([endedAt - call.startedAt, refusal !== undefined]).toEqual([0, true]);
});

test('a caller who leaves is tried no more', async () => {
  const sim = await simulate({ a: status(503) }, { route });
  const { done, leave } = sim.begin();
  await sim.pass(60_000);
  leave();
  const calls = sim.calls.length;
  await sim.pass(60_000);
  expect([(await done).outcome, sim.calls.length]).toEqual(['cancelled', calls]);
});
