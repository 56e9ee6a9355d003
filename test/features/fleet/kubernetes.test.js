import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { loadConfig } from '../../../src/config/index.js';
import { freePort, scratchFolder, startServing } from '../../support/process.js';

const text = readFileSync(new URL('../../../deploy/kubernetes/understudy.yaml', import.meta.url), 'utf8');
const objects = Object.fromEntries(parseAllDocuments(text).map((doc) => [doc.get('kind'), doc.toJS()]));
const { metadata, spec: pod } = objects.StatefulSet.spec.template;
const [container] = pod.containers;

/** Lays out the container's mounts and variables under a scratch folder, as a kubelet would under `/`. */
async function mount() {
  const root = scratchFolder();
  const rooted = (content) => content.replace(/(?<=^| )\/(etc|data)\b/g, `${root}$&`);
  const secret = async (key) =>
    key === 'redis-url' ? `redis://127.0.0.1:${await freePort()}` : `${key}-0123456789abcdef`;
  for (const { name, mountPath } of container.volumeMounts) {
    const folder = join(root, mountPath);
    const volume = pod.volumes.find((each) => each.name === name);
    mkdirSync(folder, { recursive: true });
    for (const [file, content] of Object.entries(volume?.configMap ? objects.ConfigMap.data : {}))
      writeFileSync(join(folder, file), rooted(content));
    for (const { key, path } of volume?.secret?.items ?? [])
      writeFileSync(join(folder, path), await secret(key));
  }
  const env = {};
  for (const { name, valueFrom } of container.env) env[name] = await secret(valueFrom.secretKeyRef.key);
  return { env, args: container.args.map(rooted) };
}

it('has a config that loads, and a grace period longer than its drain', async () => {
  const { env, args } = await mount();
  const { config } = await loadConfig({ file: args[args.indexOf('--config') + 1], env });
  const pause = Number(container.lifecycle.preStop.exec.command.at(-1));
  expect(config.redis.url).toBe(env.REDIS_URL);
  expect(pod.terminationGracePeriodSeconds).toBeGreaterThan(pause + config.drainMs / 1000 + 2);
});

it('starts with its arguments and mounts, and passes its probes with no Redis', async () => {
  const { env, args } = await mount();
  const onLoopback = args.slice(1).map((arg) => arg.replace('0.0.0.0', '127.0.0.1'));
  const { url } = await startServing(undefined, { args: onLoopback, env });
  for (const { httpGet } of [container.startupProbe, container.livenessProbe, container.readinessProbe]) {
    expect(container.ports).toContainEqual({ name: httpGet.port, containerPort: 4000 });
    expect((await fetch(url + httpGet.path)).status).toBe(200);
  }
});

it('selects its own pods everywhere', () => {
  const { Service, PodDisruptionBudget, StatefulSet } = objects;
  expect(Service.spec.selector).toEqual(metadata.labels);
  for (const { spec } of [PodDisruptionBudget, StatefulSet])
    expect(spec.selector.matchLabels).toEqual(metadata.labels);
});
