// The agents, when their history has outgrown the fallback by the time that the primary fails.
import { describe, expect, test } from 'vitest';
import { CLIENTS, MODULES, runTask } from './clients.js';
import { startRoute } from './route.js';
import { setTask } from './task.js';

const WINDOWS = [120_000, 40_000];
const ROUNDS = [...'abcdefgh'].map((letter) => [`gate${letter}`]);

/** The primary goes down for good at the first prompt that is a tenth too long for the fallback. */
function downOnceOutgrown() {
  let isDown = false;
  return (_reply, { tokens }) => {
    isDown ||= tokens > WINDOWS[1] * 1.1;
    return isDown ? 'down' : undefined;
  };
}

async function start(name, route) {
  const client = CLIENTS[name];
  const task = setTask({ rounds: ROUNDS, noise: 380 });
  const proxy = await startRoute(client, task.model, {
    faults: [downOnceOutgrown()],
    windows: WINDOWS,
    route: { stay_for: '5m', wait_out: '10m', ...route },
  });
  return { task, proxy, run: () => runTask(client, task, proxy.url) };
}

describe.skipIf(!MODULES)("a fallback with a third of the primary's window", { timeout: 90_000 }, () => {
  test('Claude Code hears that its prompt is too long, compacts, and finishes', async () => {
    const { task, proxy, run } = await start('Claude Code');
    const { result, output } = await run();

    expect.soft(result, output).toEqual(task.done);
    expect.soft(proxy.stories()).toContain('primary overloaded, backup context_overflow');
    expect.soft(proxy.backup.served.at(-1).request).toContain('The receipts so far');
    expect(proxy.refusals()).toEqual([]);
  });

  test('Codex finishes on a route with compression', async () => {
    const { task, proxy, run } = await start('Codex', { compression: 'extractive' });
    const { result, output } = await run();

    expect.soft(result, output).toEqual(task.done);
    expect.soft(proxy.stories().at(-1)).toBe('backup ok by compression');
    expect(proxy.refusals()).toEqual([]);
  });

  // Codex never compacts within the turn that overflowed, whoever says so.
  test('without compression, Codex stops at once and says why', async () => {
    const { result, output } = await (await start('Codex')).run();

    expect(result.code).toBe(1);
    expect(output).toContain("ran out of room in the model's context window");
  });
});
