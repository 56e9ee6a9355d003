// Three proxy processes, a Redis, and nginx with deploy/nginx.conf.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import {
  eventually,
  findProgram,
  freePort,
  scratchFolder,
  startProgram,
  startServing,
} from '../../support/process.js';
import { clientOf } from '../../support/proxy.js';
import { startRedis, times } from './support.js';

const CALL_EVERY_MS = 20;

export const NGINX = findProgram('nginx');

/** `start(index)` starts a replica again, on its port and with its ledger. */
export async function startReplicas(settings) {
  const redis = await startRedis();
  const config = { redis: redis.url, ...settings };
  const replicas = [];
  const start = async (index) => {
    const { url, cwd } = replicas[index] ?? {};
    replicas[index] = await startServing(config, { cwd, port: url ? portOf(url) : 0 });
    await expectRedisUp([replicas[index]], 1);
  };
  await Promise.all(times(3, start));
  const front = await startNginx(replicas.map(({ url }) => portOf(url)));
  return { redis, replicas, front, start };
}

export function expectRedisUp(replicas, value) {
  return eventually(async () => {
    for (const replica of replicas) expect(await replica.metric('redis_up')).toBe(value);
  });
}

const portOf = (url) => Number(new URL(url).port);

export async function startNginx(replicaPorts) {
  const folder = scratchFolder();
  const ports = [await freePort(), ...replicaPorts];
  const site = readFileSync(new URL('../../../deploy/nginx.conf', import.meta.url), 'utf8');
  const temporary = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map(
    (name) => `${name}_temp_path ${name};`,
  );
  const file = join(folder, 'nginx.conf');
  writeFileSync(
    file,
    // One process, so that killing it leaves no worker behind.
    `daemon off; master_process off; pid nginx.pid; events {}
    http { access_log off; ${temporary.join(' ')}
    ${site.replace(/:400(\d)\b/g, (_port, index) => `:${ports[index]}`)} }`,
  );
  const nginx = startProgram(NGINX, ['-p', folder, '-c', file, '-e', 'stderr']);
  const front = clientOf(`http://127.0.0.1:${ports[0]}`);
  await eventually(() =>
    fetch(`${front.url}/healthz`).catch(() => Promise.reject(new Error(nginx.output()))),
  );
  return front;
}

/** Keeps `callers` calls going until `stop`, which returns what each gave or threw. */
export function keepCalling(callers, call) {
  const results = [];
  let isOn = true;
  const loops = times(callers, async () => {
    while (isOn && results.length < 20_000) {
      results.push(await call().catch((error) => `threw ${error.message}`));
      await new Promise((resume) => setTimeout(resume, CALL_EVERY_MS));
    }
  });
  return {
    /** Resolves when this many more calls have ended. */
    more(count) {
      const wanted = results.length + count;
      return eventually(() => expect(results.length).toBeGreaterThanOrEqual(wanted));
    },
    async stop() {
      isOn = false;
      await Promise.all(loops);
      return results;
    },
  };
}
