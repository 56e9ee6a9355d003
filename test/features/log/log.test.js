import { pino } from 'pino';
import { expect, test } from 'vitest';
import { requestLog } from '../../../src/features/log/request-log.js';
import { startChain } from '../../support/proxy.js';
import { answers, inOrder, refuses, rejectsKey } from '../../support/upstream.js';
import { notifierOn } from '../notify/support.js';

const lines = ({ logs }, pattern) => logs.filter(({ msg }) => pattern.test(msg));
const withId = (message) => refuses(402, message, { headers: { 'x-request-id': 'up_1' } });

test("a line has the end user, the caller's id, and a failure's id and message", async () => {
  const { proxy } = await startChain({ a: withId('Your credit balance is too low.'), b: answers('Hi') });
  await proxy.chat({ user: 'u-7' }, { headers: { 'x-request-id': 'mine' } });
  const [line] = lines(proxy, /^request$/);
  expect(line).toMatchObject({ user: 'u-7', caller_request_id: 'mine', outcome: 'success' });
  const common = { key: expect.any(String), ms: expect.any(Number) };
  expect(line.attempts).toEqual([
    {
      ...{ ...common, target: 'a/a-model', result: 'billing', status: 402 },
      ...{ upstream_id: 'up_1', message: 'Your credit balance is too low.' },
    },
    { ...common, target: 'b/b-model', result: 'ok' },
  ]);
});

test('a message that quotes the prompt is left out', async () => {
  const content = 'the plans for the merger are in the blue folder';
  const { proxy } = await startChain({ a: withId(`No credit for: ${content}`) });
  await proxy.chat({ messages: [{ role: 'user', content }] });
  expect(lines(proxy, /^request$/)[0].attempts[0].upstream_id).toBe('up_1');
  expect(JSON.stringify(proxy.logs)).not.toContain('merger');
});

test('a request that is turned away has its client, model and path, cut short', async () => {
  const top = { clients: { web: { key: 'web-0123456789abcdef' } } };
  const { proxy } = await startChain({ a: answers('Hi') }, { top });
  const headers = { authorization: 'Bearer web-0123456789abcdef', 'x-request-id': 'mine' };
  await proxy.chat({ model: 'm'.repeat(200) }, { headers });
  await proxy.post('/v1/nowhere?key=secret', {}, { headers });
  await proxy.chat();
  const known = { client: 'web', caller_request_id: 'mine', outcome: 'client_error', status: 404 };
  expect(lines(proxy, /^request$/)).toMatchObject([
    { ...known, path: '/v1/chat/completions', model: expect.stringMatching(/^m{127}…$/) },
    { path: '/v1/nowhere', status: 404 },
    { path: '/v1/chat/completions', status: 401 },
  ]);
});

test('a key works again when it has answered, and not when it is woken', async () => {
  const { proxy } = await startChain({ a: inOrder(rejectsKey, rejectsKey, answers('Hi')), b: answers('Hi') });
  const said = () => lines(proxy, /^key /).map(({ msg }) => msg);
  const wake = async () => {
    const [, key] = lines(proxy, /^key refused/)[0].key.split(' ');
    const headers = { 'x-understudy-action': '1' };
    expect((await proxy.post(`/status/wake?provider=a&key=${key}`, {}, { headers })).status).toBe(200);
  };
  await proxy.chat();
  await wake();
  await proxy.chat();
  await wake();
  expect(said()).toEqual(['key refused', 'key refused']);
  await proxy.chat();
  await proxy.chat();
  expect(said()).toEqual(['key refused', 'key refused', 'key works again']);
});

function loggedState(routes) {
  const logs = [];
  const log = pino({ base: undefined, timestamp: false }, { write: (line) => logs.push(JSON.parse(line)) });
  const rig = notifierOn(routes);
  requestLog({ ...rig.host, log });
  return { ...rig, logs };
}

test('a degraded target has one line, with its usual and the first healthy target, and one for its recovery', () => {
  const rig = loggedState({ chat: ['a/big', 'a/small', 'b/spare'] });
  rig.down('chat a/small');
  for (const isDegraded of [true, true, false]) rig.degrade(isDegraded);
  const names = { level: 40, route: 'chat', target: 'a/big' };
  expect(lines(rig, /^target/)).toEqual([
    { ...names, msg: 'target degraded', symptom: 'first_token', usual: 150, now: 8000, stand_in: 'b/spare' },
    { ...names, msg: 'target recovered' },
  ]);
});

test('a pause is logged by the replica that was asked for it', () => {
  const { host, logs } = loggedState();
  const pause = { kind: 'pause', at: 0, until: 60_000, epoch: 1, isPaused: true };
  host.state.apply({ ...pause, id: 'a' });
  host.state.merge({ ...pause, id: 'a/big' }, 'elsewhere');
  host.state.apply({ ...pause, id: 'a/big', epoch: 2, isPaused: false });
  expect(logs).toMatchObject([
    { msg: 'paused', provider: 'a', pause_s: 60 },
    { msg: 'resumed', target: 'a/big' },
  ]);
});
