// The proxy's own bugs, limits and shortages, and its drills, are held against no provider.
import { expect, test, vi } from 'vitest';
import { shortageIn } from '../../src/transport/shortage.js';
import { startChain } from '../support/proxy.js';
import { after, ok, sequence, silent, simulate, status } from '../support/simulation.js';
import { chunk, completion, sendJson } from '../support/upstream.js';

const TRIPS_AT_ONCE = { breaker: { failures: 1 } };
const factsOf = ({ deps }) =>
  ['breaker', 'cooldown', 'degradation', 'learned'].flatMap((kind) => deps.state.facts.all(kind));
const systemError = (code, fields) => Object.assign(new Error(code), { code, ...fields });

test.for([
  ['started', false],
  ['running', false],
  ['interrupt', false],
  ['committed', false],
  ['committed', true],
])('a `%s` hook that throws is our bug (stream: %s)', async ([hook, stream]) => {
  const sim = await simulate({ a: after(3000, ok), b: ok }, { route: TRIPS_AT_ONCE });
  const bug = new TypeError('Oops.');
  const hooksFor = sim.deps.hooksFor.bind(sim.deps);
  const throws = () => {
    throw bug;
  };
  sim.deps.hooksFor = (call) => ({ ...hooksFor(call), [hook]: [throws] });
  const { refusal, attempts } = await sim.request({ stream });
  expect(refusal).toMatchObject({ status: 500, code: 'proxy_error' });
  expect([sim.crashes, attempts.map(({ result }) => result), factsOf(sim)]).toEqual([
    [bug],
    ['cancelled'],
    [],
  ]);
  expect(sim.deps.memory.held).toBe(0);
});

test("a reply that makes its reader throw is the provider's failure", async () => {
  const choices = [0, 1, 2].map((index) => `data: {"choices":[{"index":${index},"delta":{}}]}\n\n`);
  const sim = await simulate({ a: { chunks: choices }, b: ok }, { route: { retry: false } });
  const { attempts } = await sim.request({ stream: true, n: 2 });
  expect(attempts[0].failure).toMatchObject({ reason: 'server_error', message: /could not be read/ });
  expect([attempts[1].result, sim.crashes]).toEqual(['ok', []]);
});

test.for(['max_reply', 'max_event', 'max_held'])(
  'a reply over %s is counted, and is not retried, waited out or held against its target',
  async (limit) => {
    const padding = 'x'.repeat(4000);
    const a = (call) => ({
      chunks: [
        call.body.stream ? `: ${padding}\n\n` : JSON.stringify(completion(call, { content: padding })),
      ],
    });
    const route = { ...TRIPS_AT_ONCE, wait_out: '1m', compression: 'extractive' };
    const sim = await simulate({ a }, { route, top: { limits: { [limit]: 2000 } } });
    const { refusal, attempts } = await sim.request({ stream: limit !== 'max_reply' });
    expect(refusal).toMatchObject({ code: 'reply_too_large', final: true });
    expect(refusal.message).toContain(`limits.${limit}`);
    expect([sim.trace(), factsOf(sim), attempts[0].usage.estimated]).toEqual(['a1@0', [], true]);
  },
);

test('a stream that passes a size limit after its commit is not resumed', async () => {
  const a = (call) => ({ chunks: ['Hi ', 'x'.repeat(4000)].map((content) => chunk(call, { content })) });
  const sim = await simulate({ a, b: ok }, { route: { resume: true }, top: { limits: { max_event: 2000 } } });
  const { refusal } = await sim.request({ stream: true });
  expect([refusal.code, sim.trace()]).toEqual(['reply_too_large', 'a1@0']);
});

test('a batch of embeddings whose reply is too large is halved', async () => {
  const a = ({ body }, response) => {
    const data = body.input.map((text, index) => ({ index, embedding: Array(300).fill(Number(text)) }));
    sendJson(response, 200, { object: 'list', data, usage: { prompt_tokens: 1, total_tokens: 1 } });
  };
  const { proxy } = await startChain({ a }, { top: { limits: { max_reply: 2000 } } });
  const reply = await proxy.post('/v1/embeddings', { model: 'chat', input: ['1', '2', '3', '4'] });
  expect((await reply.json()).data.map(({ embedding }) => embedding[0])).toEqual([1, 2, 3, 4]);
});

test.for([
  ['a JSON answer that is cut', { chunks: [`{"choices":[{"${'x'.repeat(386)}`], reset: true }, 100],
  ['a long one, up to its limit', { chunks: [`{"choices":[{"${'x'.repeat(9000)}`], reset: true }, 500],
  ['a timeout', silent, 0],
  ['a connection that breaks after a long wait', after(30_000, { reset: true }), 0],
  ['a connection that breaks at once', { reset: true }, undefined],
  ['an error status', status(500), undefined],
  ['an error in a 200', status(200, 'Overloaded.'), undefined],
])('the estimated answer tokens of %s', async ([, a, completion]) => {
  const sim = await simulate({ a }, { route: { retry: false } });
  const [{ usage }] = (await sim.request({ max_tokens: 500 })).attempts;
  expect(usage?.completion).toBe(completion);
  if (usage) expect([usage.estimated, usage.prompt > 0]).toEqual([true, true]);
});

test('having no file descriptors is a 503 of ours', async () => {
  const sim = await simulate({ a: ok, b: ok }, { route: TRIPS_AT_ONCE });
  sim.deps.transport.pool = () => ({
    dispatch: (_options, handler) => handler.onResponseError(undefined, systemError('EMFILE')),
  });
  const { refusal, attempts } = await sim.request();
  expect(refusal).toMatchObject({ status: 503, code: 'proxy_overloaded' });
  expect([attempts.map(({ result, usage }) => [result, usage]), factsOf(sim)]).toEqual([
    [['cancelled', undefined]],
    [],
  ]);
});

test.for([
  [systemError('ENOBUFS'), 'memory'],
  [systemError('EADDRNOTAVAIL', { address: '127.0.0.1' }), 'local ports'],
  [new AggregateError([systemError('ENETUNREACH'), systemError('ENFILE')]), 'file descriptors'],
  [new Error('The proxy refused.', { cause: systemError('EMFILE') }), 'file descriptors'],
  [systemError('EADDRNOTAVAIL', { address: '::1' }), undefined],
  [systemError('ENOTFOUND', { syscall: 'getaddrinfo' }), undefined],
  [systemError('ECONNREFUSED'), undefined],
])('%s shows a lack of %s', ([error, lack]) => {
  expect(shortageIn(error)?.message.match(/out of (.*?)\./)[1]).toBe(lack);
});

test.for([
  ['is read before the timeout is believed', after(1500, ok), '15m', [['ok'], undefined]],
  ['that never comes still times out', silent, '15m', [['timeout', 'ok'], undefined]],
  ['that is later than the deadline blames no one', silent, '5s', [['cancelled'], 504]],
])('after the process was suspended, an answer %s', async ([, a, total, expected]) => {
  const sim = await simulate({ a, b: ok }, { route: { timeouts: { response: '1s', total } } });
  const { done } = sim.begin();
  await sim.pass(900);
  vi.setSystemTime(Date.now() + 10_000);
  const { attempts, refusal } = await sim.finish(done);
  expect([attempts.map(({ result }) => result), refusal?.status]).toEqual(expected);
});

test.for(['auth', 'billing', 'forbidden', 'rate_limit', 'context_overflow', 'output_cap'])(
  'a drill of %s leaves nothing that another route would see',
  async (fault) => {
    const targets = { a: { chaos: { rate: 1, faults: [fault] } } };
    const sim = await simulate({ a: ok, b: ok }, { targets, route: { compression: 'extractive' } });
    const { attempts } = await sim.request();
    expect([sim.trace(), factsOf(sim)]).toEqual(['b1@0', []]);
    expect(attempts[0].failure).toMatchObject({ injected: true, message: expect.stringContaining('drill') });
  },
);

test('a real failure in a drilled request still counts', async () => {
  const targets = { a: { chaos: { rate: 1, faults: ['billing'] } } };
  const sim = await simulate({ a: ok, b: sequence(status(401), ok) }, { targets, keys: 2 });
  await sim.request();
  expect(factsOf(sim)).toMatchObject([{ kind: 'cooldown', reason: 'auth' }]);
});

test('a timeout that a drill caused says so', async () => {
  const a = (call) => ({ chunks: [chunk(call, { content: 'Hi' }, 'stop')] });
  const targets = { a: { chaos: { rate: 1, faults: ['slow'] } } };
  const sim = await simulate({ a }, { targets, route: { retry: false, timeouts: { first_token: '1s' } } });
  const { refusal, attempts } = await sim.request({ stream: true });
  expect([refusal.message, attempts[0].failure.injected]).toEqual([expect.stringContaining('drill'), true]);
});
