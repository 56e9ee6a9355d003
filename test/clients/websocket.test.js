// The real Codex, over a WebSocket.
import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { CLIENTS, MODULES, runTask } from './clients.js';
import { FATAL, FELL_BACK, inTurns, SURVIVED } from './conditions.js';
import { startRoute } from './route.js';
import { setTask } from './task.js';

const codex = {
  ...CLIENTS.Codex,
  launch(options) {
    const program = CLIENTS.Codex.launch(options);
    // The provider's table is the last in the file.
    appendFileSync(join(options.home, '.codex/config.toml'), '\nsupports_websockets = true');
    return program;
  },
};

/** Codex falls back to HTTP without failing, so `posts` counts what it sent that way. */
async function run(task, settings) {
  const proxy = await startRoute(codex, task.model, settings);
  let posts = 0;
  const count = ({ request }) => {
    if (request.method === 'POST' && proxy.url.endsWith(`:${request.socket.localPort}`)) posts++;
  };
  subscribe('http.server.request.start', count);
  onTestFinished(() => unsubscribe('http.server.request.start', count));
  return { proxy, ...(await runTask(codex, task, proxy.url)), posts };
}

describe.skipIf(!MODULES)('Codex with supports_websockets', { timeout: 90_000 }, () => {
  test.each(Object.entries(SURVIVED))('finishes its task: %s', async (_, { rounds, fault, route, turns }) => {
    const task = setTask({ rounds });
    const { proxy, result, output, posts } = await run(task, {
      faults: [fault],
      route: { resume: true, ...route },
    });

    expect.soft(result, output).toEqual(task.done);
    expect.soft(proxy.stories()).toEqual(turns);
    expect([proxy.refusals(), posts]).toEqual([[], 0]);
  });

  test('switches vendor and back', async () => {
    const task = setTask({ rounds: [['ferry'], ['train'], ['tram']] });
    const { proxy, result, output, posts } = await run(task, {
      faults: [inTurns(null, 'down', null, 'down')],
    });

    expect.soft(result, output).toEqual(task.done);
    expect.soft(proxy.stories()).toEqual(['primary ok', FELL_BACK, 'primary ok', FELL_BACK]);
    expect([proxy.refusals(), posts]).toEqual([[], 0]);
  });

  test('with no resume, asks again after a cut, and runs no tool twice', async () => {
    const task = setTask();
    const { result, output, posts } = await run(task, { faults: [inTurns(null, { at: 'text' })], route: {} });

    expect(result, output).toEqual(task.done);
    expect(posts).toBe(0);
  });

  test.each(Object.entries(FATAL))(
    'with no resume, fails loudly if it lasts: %s',
    async (_, { fault, stamped }) => {
      const { result, output } = await run(setTask(), { faults: [fault, fault], route: {} });

      expect(result, output).toMatchObject({ code: 1, stamped });
      expect(output).toMatch(/The answer is incomplete: \S+ broke off/);
    },
  );
});
