import { expect, test } from 'vitest';
import { plainError } from '../../src/features/observer/report.js';
import { eventually } from '../support/process.js';
import { startChain } from '../support/proxy.js';
import { answers, isDown, refuses } from '../support/upstream.js';

const HOOKS = ['attemptEnded', 'requestEnded', 'turnedAway', 'leftQueue', 'crashed'];
const CLIENT_KEY = 'client-key-0123456789';
const signed = { headers: { authorization: `Bearer ${CLIENT_KEY}`, cookie: 'private-cookie' } };
const asking = { messages: [{ role: 'user', content: 'private prompt' }] };

/** `told` has the arguments of each call to each hook. */
async function startObserved(scripts, settings) {
  const told = Object.fromEntries(HOOKS.map((hook) => [hook, []]));
  const observer = Object.fromEntries(HOOKS.map((hook) => [hook, (...given) => told[hook].push(given)]));
  const top = { clients: { web: { keys: [CLIENT_KEY] } } };
  const chain = await startChain(scripts, {
    route: { retry: false },
    top,
    options: { observer },
    ...settings,
  });
  return { ...chain, told };
}

test.each([false, true])('a report says what happened and what it cost (stream: %s)', async (stream) => {
  const targets = { b: { price: { input: 1000, output: 2000 } } };
  const { proxy, told } = await startObserved({ a: isDown, b: answers('Hi') }, { targets });
  const { headers } = await proxy.chat({ stream }, signed);
  await eventually(() => expect(told.requestEnded).toHaveLength(1));
  const [[report]] = told.requestEnded;
  expect(report).toMatchObject({
    call: { id: headers['x-request-id'], route: { name: 'chat' }, client: { name: 'web' }, stream },
    outcome: 'success',
    attempts: [{ failure: { reason: 'overloaded', status: 503 } }, { result: 'ok' }],
    serving: { target: { id: 'b/b-model', provider: { name: 'b' } }, usage: { prompt: 12, completion: 8 } },
    fallbacks: [{ from: { id: 'a/a-model' }, to: { id: 'b/b-model' }, reason: 'overloaded' }],
    cost: { usd: expect.closeTo(0.028, 6) },
  });
  expect(told.attemptEnded.map(([, attempt]) => attempt)).toEqual(report.attempts);
  expect(JSON.parse(JSON.stringify(report))).toEqual(report);
});

test('no hook is handed a key, a header, a prompt, an answer or an echo of one', async () => {
  const echoes = (status) => (call, response) =>
    refuses(status, `Cannot take ${call.body.messages[0].content} from ${call.key}`)(call, response);
  let release;
  const released = new Promise((resolve) => {
    release = resolve;
  });
  const b = async (call, response) => {
    await released;
    (call.number === 1 ? answers('private answer') : echoes(400))(call, response);
  };
  const providers = { b: { max_concurrent: 1, headers: { 'x-token': 'private-header' } } };
  const { proxy, told } = await startObserved({ a: echoes(500), b }, { providers });
  const replies = [proxy.chat(asking, signed), proxy.chat(asking, signed)];
  await eventually(async () => expect(await proxy.metric('queue_depth')).toBe(1));
  release();
  expect((await Promise.all(replies)).filter(({ error }) => error)).toMatchObject([
    { raw: expect.stringContaining('private prompt') },
  ]);
  await proxy.post('/v1/chat/completions', '{"model": "chat", private prompt', signed);
  await proxy.chat(asking, { headers: { authorization: 'Bearer private-wrong-key' } });

  expect([told.requestEnded.length, told.turnedAway.length, told.leftQueue.length]).toEqual([2, 2, 1]);
  expect(JSON.stringify(told)).not.toMatch(/private|0123456789/);
});

test("a bug's error keeps its name and place, and loses its words", () => {
  const bug = Object.assign(new SyntaxError('private\n    at private prompt'), { input: 'private' });
  const { name, message, stack, ...rest } = plainError(bug);
  expect([name, rest]).toEqual(['SyntaxError', {}]);
  expect(stack).toContain('observer.test.js');
  expect(message + stack + plainError('private').stack).not.toContain('private');
});

test('an observer that throws or rejects fails no request, and is logged', async () => {
  const observer = {
    attemptEnded() {
      throw new Error('thrown');
    },
    requestEnded: () => Promise.reject(new Error('rejected')),
  };
  const { proxy } = await startChain({ a: answers('Hi') }, { options: { observer } });
  expect((await proxy.chat()).text).toBe('Hi');
  const logged = () => proxy.logs.flatMap(({ err }) => err?.message ?? []);
  await eventually(() => expect(logged()).toEqual(['thrown', 'rejected']));
});
