import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it } from 'vitest';
import { account, ask, user } from '../../providers/dialects/responses/account.js';
import { eventually } from '../../support/process.js';
import { startChain, startProxy } from '../../support/proxy.js';
import { goesOn } from '../../support/rest.js';
import { answers, inOrder, isDown } from '../../support/upstream.js';
import { REDIS_SERVER, startRedis } from '../fleet/support.js';

const route = { store: '1h', retry: false, stay_for: false };
const providers = { a: { endpoints: ['responses'] }, b: { endpoints: ['chat'] } };
const NOT_KEPT = /^400 .*"store"/;
const start = (scripts, more) => startChain(scripts, { route, providers, ...more });
const said = ({ calls }) => calls.at(-1).body.messages.map(({ content }) => content);
const following = ({ id }, input = 'More') => ({ previous_response_id: id, input });

describe.each([false, true])('a stored response (stream: %s)', (stream) => {
  it('stands for its history after its maker goes down, and its reasoning comes back to it', async () => {
    const { proxy, a, b } = await start({
      a: inOrder(account('a'), isDown, account('a')),
      b: answers('From b.'),
    });
    const first = await ask(proxy, { instructions: 'Only this once.' }, stream);
    const second = await ask(proxy, following(first), stream);
    expect(said(b)).toEqual(['Hello', 'Answer 1 of a.', 'More']);
    await ask(proxy, following(second, 'Last'), stream);
    expect(a.calls.at(-1).body.input).toMatchObject([
      user('Hello'),
      { encrypted_content: first.output[0].encrypted_content },
      { id: first.output[1].id },
      user('More'),
      { content: [{ text: 'From b.' }] },
      user('Last'),
    ]);
  });

  it('has items that can be referred to', async () => {
    const { proxy, b } = await start({ b: answers('Héllo 🌍') });
    const { output } = await ask(proxy, {}, stream);
    await ask(
      proxy,
      { input: [user('Hello'), { type: 'item_reference', id: output[0].id }, user('More')] },
      stream,
    );
    expect(said(b)).toEqual(['Hello', 'Héllo 🌍', 'More']);
  });
});

describe('the store', () => {
  it('holds all of an answer that was resumed', async () => {
    const scripts = {
      a: inOrder(account('a', 'response.output_text.done'), isDown),
      b: goesOn(' And the rest.'),
    };
    const { proxy, b } = await start(scripts, { route: { ...route, resume: true } });
    await ask(proxy, following(await ask(proxy, {}, true)));
    expect(said(b)).toEqual(['Hello', 'Answer 1 of a. And the rest.', 'More']);
  });

  it('leaves a history that began elsewhere with its maker', async () => {
    const { proxy, a } = await start({ a: account('a') });
    const id = 'resp_a-sk-a-0123456789_0';
    await ask(proxy, following(await ask(proxy, following({ id })), 'Last'));
    expect(a.calls[1].body).toMatchObject({
      previous_response_id: id,
      input: [user('More'), {}, {}, user('Last')],
    });
  });

  it('follows a provider that gives every response the same id', async () => {
    const { proxy, a } = await start({
      a: (call, response) => account('a')({ ...call, number: 1 }, response),
    });
    await ask(proxy, following(await ask(proxy, following(await ask(proxy, {}))), 'Last'));
    expect(a.calls[2].body.input.filter(({ role }) => role === 'user')).toEqual(
      ['Hello', 'More', 'Last'].map(user),
    );
  });

  it('keeps clients apart', async () => {
    const [mine, yours] = ['my-key-0123456789abcdef', 'your-key-0123456789abcdef'];
    const { proxy } = await start(
      { b: answers('Hi') },
      { top: { clients: { me: { key: mine }, you: { key: yours } } } },
    );
    const next = following(await ask(proxy, {}, false, mine));
    await expect(ask(proxy, next, false, yours)).rejects.toThrow(/^404 /);
    expect((await ask(proxy, next, false, mine)).output_text).toBe('Hi');
  });

  it('keeps nothing past its time, or against the wish of the request', async () => {
    let skew = 0;
    const { proxy } = await start({ b: answers('Hi') }, { options: { clock: () => Date.now() + skew } });
    await expect(ask(proxy, following(await ask(proxy, { store: false })))).rejects.toThrow(NOT_KEPT);
    const next = following(await ask(proxy, {}));
    await ask(proxy, next);
    skew = 3_601_000;
    await expect(ask(proxy, next)).rejects.toThrow(NOT_KEPT);
  });

  it('drops the oldest at its limit', async () => {
    const { proxy } = await start({ b: answers('Hi') }, { top: { limits: { max_cache: '64KB' } } });
    const made = [];
    for (let count = 0; count < 8; count++) made.push(await ask(proxy, { input: `${count}`.repeat(10_000) }));
    expect((await ask(proxy, following(made.at(-1)))).output_text).toBe('Hi');
    await expect(ask(proxy, following(made[0]))).rejects.toThrow(NOT_KEPT);
  });

  it('refuses references that stand for more than a body may hold', async () => {
    const { proxy } = await start(
      { b: answers('x'.repeat(10_000)) },
      { top: { limits: { max_body: '64KB' } } },
    );
    const [{ id }] = (await ask(proxy, {})).output;
    await expect(ask(proxy, { input: Array(10).fill({ id }) })).rejects.toThrow(/^400 .*max_body/);
  });

  it.each([
    ['refers to its last response', (last, turn) => ({ previous_response_id: last?.id, input: turn.at(-1) })],
    ['sends its whole history', (_last, turns) => ({ input: turns.map(user) })],
  ])('grows in step with a conversation whose caller %s', async (_name, next) => {
    const { proxy, b } = await start({ b: answers('Hi') }, { top: { limits: { max_cache: '512KB' } } });
    const early = await ask(proxy, {});
    const turns = [];
    let last;
    for (let count = 0; count < 30; count++) {
      turns.push(`${count} ${'word '.repeat(1000)}`.trim());
      last = await ask(proxy, next(last, turns));
    }
    await ask(proxy, following(last));
    expect(said(b).join().match(/\d+/g)).toEqual(turns.map((_, count) => `${count}`));
    expect((await ask(proxy, following(early))).output_text).toBe('Hi');
  });

  it("keeps one client's conversation while another fills the store", async () => {
    const top = {
      clients: { quiet: { key: 'quiet' }, busy: { key: 'busy' } },
      limits: { max_cache: '64KB' },
    };
    const { proxy } = await start({ b: answers('Hi') }, { top });
    const mine = await ask(proxy, {}, false, 'quiet');
    for (let count = 0; count < 10; count++)
      await ask(proxy, { input: `${count}`.repeat(10_000) }, false, 'busy');
    expect((await ask(proxy, following(mine), false, 'quiet')).output_text).toBe('Hi');
  });

  it('keeps the start of a conversation for as long as its last turn', async () => {
    let skew = 0;
    const { proxy, b } = await start({ b: answers('Hi') }, { options: { clock: () => Date.now() + skew } });
    let last = await ask(proxy, {});
    for (const input of ['Two', 'Three']) {
      skew += 3_000_000;
      last = await ask(proxy, following(last, input));
    }
    expect(said(b)).toEqual(['Hello', 'Hi', 'Two', 'Hi', 'Three']);
  });
});

describe.skipIf(!REDIS_SERVER)('the store, with two replicas', () => {
  async function startTwo() {
    const redis = await startRedis();
    const { proxy, config, b } = await start({ b: answers('Hi') }, { top: { redis: redis.url } });
    const other = await startProxy(config);
    for (const each of [proxy, other])
      await eventually(async () => expect(await each.metric('redis_up')).toBe(1));
    return { redis, proxy, other, b };
  }

  it.each([false, true])('ends a reply only when Redis has the response (stream: %s)', async (stream) => {
    const { redis, proxy, other, b } = await startTwo();
    await redis.admin.client('PAUSE', 300, 'WRITE');
    await ask(other, following(await ask(proxy, {}, stream)));
    expect(said(b)).toEqual(['Hello', 'Hi', 'More']);
  });

  it('waits for a slow Redis', async () => {
    const { redis, proxy, other, b } = await startTwo();
    const first = await ask(proxy, {});
    redis.freeze();
    await Promise.all([ask(other, following(first)), sleep(400).then(redis.thaw)]);
    expect(said(b)).toEqual(['Hello', 'Hi', 'More']);
  });

  it('gives a 503 while Redis is away, and then has what was answered meanwhile', async () => {
    const { redis, proxy, other, b } = await startTwo();
    await redis.kill();
    const first = await ask(proxy, {});
    await expect(ask(other, following(first))).rejects.toMatchObject({
      status: 503,
      code: 'store_unavailable',
    });
    await startRedis({ port: redis.port });
    await ask(other, following(first));
    expect(said(b)).toEqual(['Hello', 'Hi', 'More']);
  });

  it('never passes part of a history for the whole, and writes again what Redis has lost', async () => {
    const { redis, proxy, other, b } = await startTwo();
    const first = await ask(proxy, {});
    const early = await redis.admin.keys('*:cache:*');
    const second = await ask(proxy, following(first));
    await redis.admin.del(early);
    await expect(ask(other, following(second))).rejects.toThrow(/^40[04] /);
    await ask(other, following(await ask(proxy, following(second, 'Three')), 'Four'));
    expect(said(b)).toEqual(['Hello', 'Hi', 'More', 'Hi', 'Three', 'Hi', 'Four']);
  });
});
