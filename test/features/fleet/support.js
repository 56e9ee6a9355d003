// A real Redis or Valkey, and replicas that share it.
import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { Redis } from 'ioredis';
import { pino } from 'pino';
import { Registry } from 'prom-client';
import { expect, onTestFinished } from 'vitest';
import { resolveConfig } from '../../../src/config/index.js';
import { createFleet } from '../../../src/features/fleet/index.js';
import { State } from '../../../src/state/state.js';
import { eventually, findProgram, freePort, scratchFolder, startProgram } from '../../support/process.js';

/** Set REDIS_SERVER=valkey-server to test against Valkey. */
export const REDIS_SERVER = findProgram(process.env.REDIS_SERVER ?? 'redis-server');

/** Starts a server that keeps nothing on disk. `file` is its config file's text, and `admin` a client of the test's own. */
export async function startRedis({ port, args = [], password, file = '' } = {}) {
  port ??= await freePort();
  const folder = scratchFolder();
  const path = join(folder, 'redis.conf');
  writeFileSync(path, file);
  const flags = [path, '--port', port, '--bind', '127.0.0.1', '--save', '', '--dir', folder, ...args];
  if (password) flags.push('--requirepass', password);
  const { child, exited, output } = startProgram(REDIS_SERVER, flags.map(String));
  await eventually(() => expect(output(), basename(REDIS_SERVER)).toMatch(/ready to accept|\+monitor/i));
  const admin = new Redis({ host: '127.0.0.1', port, password, enableReadyCheck: false }).on(
    'error',
    () => {},
  );
  onTestFinished(() => admin.disconnect());
  return {
    port,
    admin,
    url: `redis://127.0.0.1:${port}`,
    freeze: () => child.kill('SIGSTOP'),
    thaw: () => child.kill('SIGCONT'),
    kill: () => child.kill('SIGKILL') && exited,
  };
}

/** The fleet and its state, with no proxy around them. Its clock is `skew` ms ahead. */
export async function startMember(redis, { skew = 0, limits } = {}) {
  const logs = [];
  const clock = () => Date.now() + skew;
  const providers = { a: { base_url: 'http://127.0.0.1:9/v1', ...limits } };
  const config = await resolveConfig({ redis, providers }, { env: {} });
  const registry = new Registry();
  const log = pino({ base: undefined }, { write: (line) => logs.push(JSON.parse(line)) });
  const fleet = createFleet(config.redis, { clock, registry, log });
  onTestFinished(() => fleet.close());
  const state = new State(clock, fleet.coordinator);
  await fleet.join(state);
  const metric = async (name) => (await registry.getSingleMetric(`understudy_${name}`).get()).values[0].value;
  const provider = config.providers.get('a');
  const limiter = state.limiter(provider);
  /** As the engine starts an attempt. */
  const reserve = (tokens = 0) =>
    state.hasRoom(provider, tokens, clock()) ? limiter.reserve(provider.limits, tokens, clock()) : undefined;
  return { ...fleet, state, clock, logs, metric, provider, limiter, reserve };
}

/** Starts members, and waits until each knows of all. */
export async function startMembers(url, options) {
  const members = [];
  for (const each of options) members.push(await startMember(url, each));
  await untilTogether(members);
  return members;
}

export function untilTogether(members) {
  const count = ({ panel }) => panel().rows.find(({ label }) => label === 'Replicas').value;
  return eventually(() => expect(members.map(count)).toEqual(members.map(() => String(members.length))));
}

export function cooldownOf({ clock }, id, ms = 60_000) {
  const at = clock();
  return { kind: 'cooldown', id, at, until: at + ms, epoch: 0, reason: 'rate_limit', strikes: 0 };
}

/** Starts this many calls at once on each member, and returns the reservations that they get. */
export async function burstAt(members, count, tokens) {
  const asked = members.flatMap((member) => times(count, () => member.reserve(tokens)));
  return (await Promise.all(asked)).filter(Boolean);
}

/** Waits until each member has read all that the others have written so far. */
export async function untilSynced(members) {
  const name = randomUUID();
  const totals = members.map(({ coordinator, clock }) => coordinator.total(name, clock() + 60_000));
  for (const [index, total] of totals.entries()) total.raise(`member ${index}`, 1);
  await eventually(() =>
    expect(totals.map((total) => total.settled())).toEqual(totals.map(() => totals.length)),
  );
}

export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
export const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
