// fixtures/release-0.1.json is all that Redis held after release 0.1 had served six calls at a dollar each.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { eventually, scratchFolder } from '../../support/process.js';
import { startProxy } from '../../support/proxy.js';
import { answers, startUpstream } from '../../support/upstream.js';
import { cooldownOf, REDIS_SERVER, startMembers, startRedis, untilSynced } from './support.js';

const { capturedAt, config, keys } = JSON.parse(
  readFileSync(new URL('fixtures/release-0.1.json', import.meta.url)),
);
const AS_CLIENT = { headers: { authorization: `Bearer ${config.clients.web.key}` } };

/** Loads the fixture with its times moved to the present. Returns a clock that goes on from its capture. */
async function restore(admin) {
  const age = Date.now() - capturedAt;
  const moved = (text) =>
    String(text).replace(/\b(\d{13})(\d{3})?\b/g, (_, ms, micros = '') => `${Number(ms) + age}${micros}`);
  for (const [key, { hash = {}, zset = {}, string }] of Object.entries(keys)) {
    for (const [field, value] of Object.entries(hash)) await admin.hset(key, field, moved(value));
    for (const [member, score] of Object.entries(zset)) await admin.zadd(key, moved(score), member);
    if (string) await admin.set(key, string);
  }
  return () => Date.now() - age;
}

async function startUpgraded() {
  const { url, admin } = await startRedis();
  const a = await startUpstream(answers('Fresh'));
  // The provider's address is part of a cache key.
  await once(a.server.close(), 'close');
  await once(a.server.listen(new URL(config.providers.a.base_url).port, '127.0.0.1'), 'listening');
  const ledger = join(scratchFolder(), 'usage.db');
  const proxy = await startProxy({ ...config, redis: url, ledger }, { clock: await restore(admin) });
  await eventually(async () => expect(await proxy.metric('redis_up')).toBe(1));
  return { a, proxy };
}

describe.skipIf(!REDIS_SERVER)('after release 0.1', () => {
  it('reads its spend, cooldowns, breakers and learned limits, and finds nothing malformed', async () => {
    const { a, proxy } = await startUpgraded();
    expect(await proxy.metric('budget_spent_usd')).toBe(6);
    expect(proxy.logs.filter(({ msg }) => msg.includes('ignored'))).toEqual([]);
    expect((await proxy.chat({ model: 'shaky', top_p: 0.5 }, AS_CLIENT)).text).toBe('Fresh');
    expect(a.calls).toMatchObject([{ key: 'sk-spare-0123456789', body: { model: 'm' } }]);
    expect(a.calls[0].body).not.toHaveProperty('top_p');
  });

  it('serves its cached answers', async () => {
    const { a, proxy } = await startUpgraded();
    expect((await proxy.chat({ model: 'cached' }, AS_CLIENT)).text).toBe('Answered by 0.1');
    expect((await proxy.chat({ model: 'cached', stream: true }, AS_CLIENT)).text).toBe('Streamed by 0.1');
    expect(a.calls).toEqual([]);
  });

  it('writes what it wrote, byte for byte but for the times', async () => {
    const { url, admin } = await startRedis();
    await restore(admin);
    const [member] = await startMembers(url, [{}]);
    await admin.flushall();
    const timeless = (hash) => JSON.stringify(Object.entries(hash).sort()).replace(/\d{13}/g, 'TIME');
    for (const key of ['facts', 'notes', 'totals'].map((name) => `understudy:v1:${name}`))
      await eventually(async () => expect(timeless(await admin.hgetall(key))).toBe(timeless(keys[key].hash)));
    expect(member.state.facts.all('session-data')).toHaveLength(1);
  });

  it('keeps newer facts out of the collections that it reads', async () => {
    const { url, admin } = await startRedis();
    const members = await startMembers(url, [{}, {}]);
    const values = { 'workarounds a/m': ['no-stream-options'], 'dialect a/m': 'responses' };
    for (const [id, value] of Object.entries(values))
      members[0].state.apply({ ...cooldownOf(members[0], id), kind: 'learned', value });
    await untilSynced(members);
    for (const [id, value] of Object.entries(values))
      expect(members[1].state.fact('learned', id).value).toEqual(value);
    expect(await admin.exists('understudy:v1:facts', 'understudy:v1:notes')).toBe(0);
  });
});
