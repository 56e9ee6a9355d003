import { describe, expect, it } from 'vitest';
import { resolveConfig } from '../../../src/config/index.js';
import { eventually, freePort } from '../../support/process.js';
import {
  burstAt,
  cooldownOf,
  REDIS_SERVER,
  startMember,
  startMembers,
  startRedis,
  times,
  untilSynced,
} from './support.js';

const PASSWORD = 'p@ss/w0rd:%41';
const LIMITED = times(2, () => ({ limits: { rpm: 1000, tpm: 1000, max_concurrent: 5 } }));
const addressOf = ({ port }) => `127.0.0.1:${port}`;

/** Facts, spend, a limit and the cache all pass between the two. */
async function expectSharing([one, two], name) {
  one.state.apply(cooldownOf(one, name));
  await untilSynced([one, two]);
  expect(two.state.fact('cooldown', name)).toBeDefined();
  await eventually(async () => {
    const held = await burstAt([one, two], 5, 1);
    for (const reservation of held) reservation.release(0);
    // Shares would come to 4.
    expect(held).toHaveLength(5);
  });
  for (const key of times(8, (n) => `${name} ${n}`)) {
    await eventually(async () => {
      one.coordinator.cache.set(key, Buffer.from(key), 60_000);
      expect(String(await two.coordinator.cache.get(key))).toBe(key);
    });
  }
}

const untilReplicating = ({ admin }) =>
  eventually(async () => expect(await admin.info('replication')).toContain('master_link_status:up'));
const REPLICATION = ['--masterauth', PASSWORD, '--repl-diskless-sync-delay', 0];

async function startNode(options) {
  const bus = await freePort();
  const args = ['--cluster-enabled', 'yes', '--cluster-port', bus, '--cluster-node-timeout', 1500];
  return { ...(await startRedis({ ...options, args: [...args, ...REPLICATION] })), bus };
}

async function formCluster(primaries, others = []) {
  const size = Math.ceil(16384 / primaries.length);
  for (const [index, { admin }] of primaries.entries()) {
    await admin.cluster('ADDSLOTSRANGE', index * size, Math.min(16384, (index + 1) * size) - 1);
    await admin.cluster('SET-CONFIG-EPOCH', index + 1);
  }
  const nodes = [...primaries, ...others];
  for (const { admin } of nodes)
    for (const { port, bus } of nodes) await admin.cluster('MEET', '127.0.0.1', port, bus);
  for (const { admin } of nodes)
    await eventually(async () => expect(await admin.cluster('INFO')).toContain('cluster_state:ok'));
}

describe.skipIf(!REDIS_SERVER)('on real servers', { timeout: 90_000 }, () => {
  it('finds the primary through Sentinel, and follows a failover', async () => {
    const primary = await startRedis({ password: PASSWORD, args: REPLICATION });
    const args = [...REPLICATION, '--replicaof', '127.0.0.1', primary.port];
    const standby = await startRedis({ password: PASSWORD, args });
    await untilReplicating(standby);
    const file = [
      `monitor main 127.0.0.1 ${primary.port} 1`,
      `auth-pass main ${PASSWORD}`,
      'down-after-milliseconds main 1000',
    ]
      .map((line) => `sentinel ${line}\n`)
      .join('');
    const watcher = await startRedis({
      file: `requirepass watcher\n${file}`,
      args: ['--sentinel'],
      password: 'watcher',
    });
    const nodes = [`127.0.0.1:${await freePort()}`, addressOf(watcher)];
    const redis = { sentinel: { name: 'main', nodes, password: 'watcher' }, password: PASSWORD, db: 2 };
    const members = await startMembers(redis, LIMITED);
    await expectSharing(members, 'before');
    expect(await primary.admin.info('keyspace')).toMatch(/^db2:/m);

    await primary.kill();
    await eventually(async () => expect(await standby.admin.info('replication')).toContain('role:master'));
    await expectSharing(members, 'after');
    expect(JSON.stringify(members.map(({ logs, panel }) => [logs, panel()]))).not.toMatch(/w0rd|watcher/);
  });

  it('spreads over a Cluster, and follows the failover of the shard that it syncs through', async () => {
    const nodes = await Promise.all(times(4, () => startNode({ password: PASSWORD })));
    const [standby, ...primaries] = nodes;
    await formCluster(primaries, [standby]);
    const members = await startMembers({ cluster: primaries.map(addressOf), password: PASSWORD }, LIMITED);
    await expectSharing(members, 'before');
    const keys = await Promise.all(primaries.map(({ admin }) => admin.keys('*')));
    for (const each of keys) expect(each).not.toEqual([]);

    const doomed = primaries[keys.findIndex((each) => each.includes('{understudy}:v1:replicas'))];
    const id = await doomed.admin.cluster('MYID');
    await eventually(() => standby.admin.cluster('REPLICATE', id));
    await untilReplicating(standby);
    for (const { admin } of primaries)
      await eventually(async () => expect(await admin.cluster('NODES')).toContain(`slave ${id}`));
    await doomed.kill();
    await eventually(async () => expect(await standby.admin.info('replication')).toContain('role:master'));
    await expectSharing(members, 'after');
  });

  it('says what to do about a cluster behind a `url`, and works there with a hash tag', async () => {
    const node = await startNode();
    await formCluster([node]);
    const { logs } = await startMember(node.url);
    await eventually(() => expect(logs[0].cause).toContain('redis.cluster'));
    await expectSharing(await startMembers({ url: node.url, prefix: '{understudy}' }, LIMITED), 'tagged');
  });

  it('starts with no sentinel or node to be reached, and says so', async () => {
    const nodes = [`127.0.0.1:${await freePort()}`];
    for (const redis of [{ cluster: nodes }, { sentinel: { name: 'main', nodes } }]) {
      const { logs, reserve } = await startMember(redis, LIMITED[0]);
      await eventually(() => expect(logs).toMatchObject([{ msg: expect.stringContaining('away') }]));
      expect(reserve()).toBeDefined();
    }
  });

  it('needs neither TIME nor INFO', async () => {
    const user =
      'app on >secret ~understudy:* &understudy:* +@read +@write +@scripting +@pubsub +@connection';
    const { url, admin } = await startRedis({ file: `user ${user}\nrename-command INFO ""\n` });
    await expectSharing(await startMembers({ url, username: 'app', password: 'secret' }, LIMITED), 'a key');
    expect(await admin.acl('LOG')).toEqual([]);
  });
});

describe('the setting', () => {
  const resolve = (redis) =>
    resolveConfig({ redis, providers: { a: { base_url: 'http://127.0.0.1:9/v1' } } }, { env: {} }).redis;

  it('takes nodes from one string, with their usual ports', () => {
    expect(resolve({ sentinel: { name: 'main', nodes: 'one, [::1]:7' }, tls: true })).toMatchObject({
      url: expect.stringMatching(/^rediss:/),
      sentinel: {
        nodes: [
          { host: 'one', port: 26379 },
          { host: '::1', port: 7 },
        ],
      },
    });
  });

  it.each([
    [{ prefix: 'x' }, 'exactly one of'],
    [{ url: 'redis://one', cluster: ['two'] }, 'exactly one of'],
    [{ cluster: ['redis://one:6379'] }, 'not a host and port'],
    [{ cluster: [] }, 'names no server'],
    [{ cluster: ['one'], db: 1 }, 'only database 0'],
    [{ sentinel: { nodes: ['one'] } }, 'name'],
  ])('refuses %j', (redis, words) => {
    expect(() => resolve(redis)).toThrow(words);
  });
});
