// The fixtures are what commit 952f166 stored. Never make them again: every later release must open them.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { replay } from '../../src/cli/replay.js';
import { REDIS_SERVER, startRedis } from '../features/fleet/support.js';
import { account, ask, user } from '../providers/dialects/responses/account.js';
import { anthropic } from '../providers/fakes/anthropic.js';
import { serve } from '../providers/fakes/fake.js';
import { gemini } from '../providers/fakes/gemini.js';
import { eventually, scratchFolder } from '../support/process.js';
import { startChain, startProxy } from '../support/proxy.js';
import { answers, isDown } from '../support/upstream.js';

const pathOf = (name) => fileURLToPath(new URL(`fixtures/${name}`, import.meta.url));
const read = (name) => readFileSync(pathOf(name), 'utf8');
const said = ({ calls }) => calls.at(-1).body.messages.map(({ content }) => content);

// Redis held this after three answers at a dollar each, two of them a stored conversation, and a pause of `a`.
describe.skipIf(!REDIS_SERVER)('Redis in format 1', () => {
  const { capturedAt, ids, keys } = JSON.parse(read('redis-1.json'));
  const key = 'client-key-0123456789';

  /** Loads the fixture with its times moved to the present. Returns a clock that goes on from its capture. */
  async function restore(admin) {
    const age = Date.now() - capturedAt;
    const moved = (text) =>
      String(text).replace(/\b(\d{13})(\d{3})?\b/g, (_, ms, micros = '') => `${Number(ms) + age}${micros}`);
    for (const [name, { hash = {}, zset = {}, string }] of Object.entries(keys)) {
      for (const [field, value] of Object.entries(hash)) await admin.hset(name, field, moved(value));
      for (const [member, score] of Object.entries(zset)) await admin.zadd(name, moved(score), member);
      if (string) await admin.set(name, string, 'EX', 3600);
    }
    return () => Date.now() - age;
  }

  async function startUpgraded() {
    const { url, admin } = await startRedis();
    const target = (provider) => ({ provider, model: `${provider}-model`, price: { input: 0, output: 0 } });
    const [chat, responses] = [{ endpoints: ['chat'] }, { endpoints: ['responses'] }];
    const chain = await startChain(
      { a: answers('From a.'), b: answers('From b.'), c: account('c'), d: isDown },
      {
        providers: { a: chat, b: chat, c: responses, d: responses },
        route: { targets: [] },
        top: {
          redis: url,
          ledger: join(scratchFolder(), 'usage.db'),
          admin_key: 'admin-key-0123456789',
          clients: { web: { key, budget: { usd: 1000, per: 'month' } } },
          routes: {
            chat: { store: '1h', targets: ['a', 'b'].map(target) },
            kept: { targets: ['d', 'c'].map(target) },
          },
        },
        options: { clock: await restore(admin) },
      },
    );
    await eventually(async () => expect(await chain.proxy.metric('redis_up')).toBe(1));
    return chain;
  }

  it('keeps its spend and its pause, and has nothing malformed', async () => {
    const { proxy, a } = await startUpgraded();
    const headers = { authorization: 'Bearer admin-key-0123456789' };
    const metrics = await (await fetch(`${proxy.url}/metrics`, { headers })).text();
    expect(metrics).toMatch(/^understudy_budget_spent_usd\S* 3$/m);
    expect([(await ask(proxy, {}, false, key)).output_text, a.calls]).toEqual(['From b.', []]);
    expect(proxy.logs.filter(({ msg }) => msg.includes('ignored'))).toEqual([]);
  });

  it('goes on with a stored conversation, and finds a stored item', async () => {
    const { proxy, b } = await startUpgraded();
    const third = await ask(proxy, { previous_response_id: ids.response, input: 'Who am I?' }, false, key);
    await ask(proxy, { previous_response_id: third.id, input: 'And where?' }, false, key);
    const before = ['My name is Ada.', 'Noted.', 'I live in Oslo.', 'Noted.'];
    expect(said(b)).toEqual([...before, 'Who am I?', 'From b.', 'And where?']);
    await ask(
      proxy,
      { input: [user('Hi'), { type: 'item_reference', id: ids.item }, user('So?')] },
      false,
      key,
    );
    expect(said(b)).toEqual(['Hi', 'Noted.', 'So?']);
  });

  it('still knows which provider made a response', async () => {
    const { proxy, d } = await startUpgraded();
    const reply = await ask(proxy, { model: 'kept', previous_response_id: ids.atProvider }, false, key);
    expect([reply.output_text, d.calls]).toEqual(['Answer 1 of c.', []]);
  });
});

describe('a recording in format 1', () => {
  const records = read('recording-1.jsonl').trim().split('\n').map(JSON.parse);

  it.each(records)('replays a request to $endpoint (stream: $stream)', async ({ id, answer }) => {
    const { proxy } = await startChain(
      { a: answers('Again.') },
      { providers: { a: { endpoints: ['chat'] } }, route: { store: '1h' } },
    );
    const log = vi.spyOn(console, 'log').mockImplementation(() => {});
    onTestFinished(() => log.mockRestore());
    await replay(pathOf('recording-1.jsonl'), { id, url: proxy.url, route: 'chat', json: true });
    const { recorded, replayed } = JSON.parse(log.mock.calls[0][0]);
    expect(recorded).toMatchObject({ outcome: 'success', answer: { text: answer.text } });
    // The one stream follows a response that this proxy never held.
    expect(replayed.answer?.text).toBe(id === records[1].id ? undefined : 'Again.');
  });
});

describe('reasoning that a client holds in format 1', () => {
  const MAKERS = {
    claude: { vendor: anthropic, type: 'anthropic', model: 'claude-haiku-4-5' },
    gemini: { vendor: gemini, type: 'gemini', model: 'gemini-3.6-flash' },
  };

  it.each(JSON.parse(read('reasoning-1.json')))(
    'goes from $path back to $request.model with its signature',
    async ({ path, request, signatures }) => {
      const { vendor, type, model } = MAKERS[request.model];
      const fake = await serve(vendor);
      onTestFinished(fake.close);
      const proxy = await startProxy({
        providers: { [type]: { base_url: fake.url, keys: 'test-key' } },
        routes: { [request.model]: [`${type}/${model}`] },
      });
      expect([(await proxy.post(path, request)).status, fake.refusals]).toEqual([200, []]);
      expect(JSON.stringify(fake.requests[0].params)).toContain(`"${signatures[0]}"`);
    },
  );
});
