import { expect, test } from 'vitest';
import { connect, saidIn } from '../http/websocket/client.js';
import { answers, startUpstream } from '../support/upstream.js';
import { configOf, startWorkers } from './support.js';

test('workers serve WebSockets, and close them when the proxy stops', { timeout: 120_000 }, async () => {
  const a = await startUpstream(answers('Hi'));
  const proxy = await startWorkers(
    configOf(a, { providers: { a: { base_url: a.url, endpoints: ['chat'] } } }),
  );
  await proxy.connections();
  // Connections are dealt to the workers in turn.
  const clients = [await connect(proxy), await connect(proxy)];
  for (const client of clients) {
    expect((await client.after(await client.turn(), { input: 'Again' })).text).toBe('Hi');
    expect(saidIn(a.calls.at(-1))).toEqual(['Hello', 'Hi', 'Again']);
  }
  proxy.child.kill('SIGTERM');
  expect(await Promise.all([...clients.map(({ closed }) => closed), proxy.exited])).toEqual([1001, 1001, 0]);
});
