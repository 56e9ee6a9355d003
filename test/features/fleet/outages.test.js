import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { eventually, findProgram, freePort, scratchFolder, startServing } from '../../support/process.js';
import {
  burstAt,
  cooldownOf,
  REDIS_SERVER,
  startMember,
  startMembers,
  startRedis,
  untilTogether,
} from './support.js';

const OPENSSL = findProgram('openssl');
const PASSWORD = 'p@ss/w0rd:#%1';
const withPassword = (url, password) => url.replace('//', `//:${encodeURIComponent(password)}@`);
const expectUp = (member, value) =>
  eventually(async () => expect(await member.metric('redis_up')).toBe(value));
const linesAbout = ({ logs }, words) => logs.filter(({ msg }) => msg.includes(words));

describe.skipIf(!REDIS_SERVER)('when Redis fails', () => {
  it('starts without it, says so once, and shares what it learned when it comes', async () => {
    const port = await freePort();
    const url = `redis://127.0.0.1:${port}`;
    const [one, two] = [await startMember(url), await startMember(url)];
    one.state.apply(cooldownOf(one, 'a key'));
    await eventually(async () => expect(await one.metric('redis_errors_total')).toBeGreaterThan(4));
    expect(one.logs).toMatchObject([
      { msg: expect.stringContaining('away'), cause: expect.stringContaining('ECONNREFUSED') },
    ]);
    expect(one.panel().rows[0]).toMatchObject({ level: 'bad' });

    await startRedis({ port });
    await eventually(() => expect(two.state.fact('cooldown', 'a key')).toBeDefined());
    await expectUp(one, 1);
    expect(linesAbout(one, 'is back')).toHaveLength(1);
  });

  it('starts and stops while it is frozen, and meanwhile allows probes and its share of a limit', async () => {
    const redis = await startRedis();
    const [running] = await startMembers(redis.url, [{ limits: { rpm: 90 } }, { limits: { rpm: 90 } }]);
    redis.freeze();
    const starter = await startMember(redis.url);
    await eventually(() => expect(linesAbout(starter, 'away')).toHaveLength(1));
    await expectUp(running, 0);
    expect(running.coordinator.mayProbe({ id: 'chat a/m', epoch: 1 })).toBe(true);
    expect(await burstAt([running], 90)).toHaveLength(45);
    await Promise.all([starter.close(), running.close()]);
  });

  it("counts spend once through a flush and a restart, a dead replica's included", async () => {
    const redis = await startRedis();
    const members = await startMembers(redis.url, [{}, {}, {}]);
    const totalOf = ({ coordinator }) => coordinator.total('budget', Date.now() + 60_000);
    const totals = members.map(totalOf);
    const expectAll = (all, amount) =>
      eventually(() => expect(all.map((total) => total.settled())).toEqual(all.map(() => amount)));
    for (const [index, total] of totals.entries()) total.raise(`replica ${index}`, 1);
    await expectAll(totals, 3);
    await members.pop().close();
    totals.pop();

    await redis.admin.flushall();
    await eventually(() => expect(linesAbout(members[0], 'lost data')).toHaveLength(1));
    await redis.kill();
    totals[0].raise('replica 0', 11);
    totals[1].raise('replica 1', 101);
    await startRedis({ port: redis.port });
    await expectAll([...totals, totalOf(await startMember(redis.url))], 113);
  });

  it('goes on while it refuses writes, and sends them afterwards', async () => {
    const { url, admin } = await startRedis();
    const [one, two] = await startMembers(url, [{}, {}]);
    await admin.config('SET', 'maxmemory', '1');
    one.state.apply(cooldownOf(one, 'a key'));
    await expectUp(one, 0);
    await admin.config('SET', 'maxmemory', '0');
    await eventually(() => expect(two.state.fact('cooldown', 'a key')).toBeDefined());
  });
});

describe.skipIf(!REDIS_SERVER)('the URL', () => {
  it('gives a password and a database, and no password is ever shown', async () => {
    const { url, admin } = await startRedis({ password: PASSWORD });
    const right = await startMember(`${withPassword(url, PASSWORD)}/3`);
    const wrong = await startMember(withPassword(url, `${PASSWORD}x`));
    await untilTogether([right]);
    await eventually(() => expect(linesAbout(wrong, 'away')[0].cause).toContain('WRONGPASS'));
    expect(await admin.info('keyspace')).toMatch(/^db3:/m);
    expect(JSON.stringify([right, wrong].map(({ logs, panel }) => [logs, panel()]))).not.toContain('w0rd');
  });

  it.skipIf(!OPENSSL)('asks for TLS, and the certificate is checked', async () => {
    const [key, cert] = ['key.pem', 'cert.pem'].map((name) => join(scratchFolder(), name));
    const request =
      'req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext subjectAltName=DNS:localhost';
    execFileSync(OPENSSL, [...request.split(' '), '-keyout', key, '-out', cert], { stdio: 'ignore' });
    const port = await freePort();
    const args = [
      '--tls-port',
      port,
      '--tls-cert-file',
      cert,
      '--tls-key-file',
      key,
      '--tls-auth-clients',
      'no',
    ];
    await startRedis({ args, password: PASSWORD });
    const redis = withPassword(`rediss://localhost:${port}`, PASSWORD);

    const doubter = await startMember(redis);
    await eventually(() => expect(linesAbout(doubter, 'away')[0].cause).toMatch(/self.signed/));
    const config = { redis, providers: { a: { base_url: 'http://127.0.0.1:9/v1' } } };
    await expectUp(await startServing(config, { env: { NODE_EXTRA_CA_CERTS: cert } }), 1);
  });
});
