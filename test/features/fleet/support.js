// A real Redis or Valkey, and replicas that share it.
import { basename } from 'node:path';
import { Redis } from 'ioredis';
import { pino } from 'pino';
import { Registry } from 'prom-client';
import { expect, onTestFinished } from 'vitest';
import { resolveConfig } from '../../../src/config/index.js';
import { fleet } from '../../../src/features/fleet/index.js';
import { State } from '../../../src/state/state.js';
import { eventually, findProgram, freePort, scratchFolder, startProgram } from '../../support/process.js';

/** Set REDIS_SERVER=valkey-server to test against Valkey. */
export const REDIS_SERVER = findProgram(process.env.REDIS_SERVER ?? 'redis-server');

/** Starts a server that keeps nothing on disk. `admin` is a client of the test's own. */
export async function startRedis({ port, args = [], password } = {}) {
  port ??= await freePort();
  const flags = ['--port', port, '--bind', '127.0.0.1', '--save', '', '--dir', scratchFolder(), ...args];
  if (password) flags.push('--requirepass', password);
  const { child, exited, output } = startProgram(REDIS_SERVER, flags.map(String));
  await eventually(() => expect(output(), basename(REDIS_SERVER)).toMatch(/ready to accept/i));
  const admin = new Redis({ host: '127.0.0.1', port, password }).on('error', () => {});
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

/** The fleet feature and its state, with no proxy around them. Its clock is `skew` ms ahead. */
export async function startMember(redis, { skew = 0, limits } = {}) {
  const logs = [];
  const clock = () => Date.now() + skew;
  const providers = { a: { base_url: 'http://127.0.0.1:9/v1', ...limits } };
  const config = await resolveConfig({ redis, providers }, { env: {} });
  const state = new State(clock);
  const registry = new Registry();
  const log = pino({ base: undefined }, { write: (line) => logs.push(JSON.parse(line)) });
  const feature = await fleet({ config, state, clock, registry, log });
  onTestFinished(() => feature.close());
  const metric = async (name) => (await registry.getSingleMetric(`understudy_${name}`).get()).values[0].value;
  const provider = config.providers.get('a');
  return { ...feature, state, coordinator: state.coordinator, clock, logs, metric, provider };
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

export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
export const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
