// What befalls only the command-line agents, whose tasks are long.
import { describe, expect, test } from 'vitest';
import { scratchFolder } from '../support/process.js';
import { CLIENTS, MODULES, runTask } from './clients.js';
import { FELL_BACK, inCalls, inTurns } from './conditions.js';
import { startRoute } from './route.js';
import { setTask } from './task.js';

const PATIENCE_MS = 2000;

describe.skipIf(!MODULES)('a long task', { timeout: 90_000 }, () => {
  test.each(['responses', 'chat', 'gemini'])(
    'Claude Code compacts after an overflow at a %s target',
    async (vendor) => {
      const client = { ...CLIENTS['Claude Code'], vendors: ['anthropic', vendor] };
      const task = setTask({ rounds: [['ferry'], ['train'], ['tram']] });
      const proxy = await startRoute(client, task.model, {
        faults: [() => 'down', inTurns(null, null, 'overflow')],
      });
      const { result, output } = await runTask(client, task, proxy.url);

      expect.soft(result, output).toEqual(task.done);
      expect(proxy.backup.served.at(-1).request).toContain('The receipts so far');
      expect(proxy.refusals()).toEqual([]);
    },
  );

  // Codex times the gaps in a stream. Of Claude Code's timeouts, only that for the headers can be made short.
  describe.each([
    ['Codex', 'call'],
    ['Claude Code', 'start'],
  ])('%s', (name, at) => {
    const client = CLIENTS[name];

    test('outlasts a silence that is longer than its timeout, but only with heartbeats', async () => {
      const waitWith = async (heartbeat) => {
        const task = setTask();
        const faults = [inCalls({ at, silentMs: PATIENCE_MS * 1.5 })];
        const proxy = await startRoute(client, task.model, { faults, route: { heartbeat, resume: true } });
        return { task, proxy, ...(await runTask(client, task, proxy.url, { patienceMs: PATIENCE_MS })) };
      };
      const [beating, silent] = await Promise.all([waitWith('100ms'), waitWith(false)]);

      expect(beating.result, beating.output).toEqual(beating.task.done);
      expect(beating.proxy.stories()).toEqual(['primary ok', 'primary ok']);
      expect(silent.result).toMatchObject({ code: 1, stamped: [] });
      expect(silent.output).toMatch(/timeout|timed out/);
    });

    test('asks again when every target is down, as it would with no proxy', async () => {
      const task = setTask();
      const proxy = await startRoute(client, task.model, { faults: [inTurns('down'), inTurns('down')] });
      const { result, output } = await runTask(client, task, proxy.url);

      expect(result, output).toEqual(task.done);
      expect(proxy.stories()).toEqual(['primary overloaded, backup overloaded', 'primary ok', 'primary ok']);
    });

    test('resumes at one vendor a session that it saved at another', async () => {
      const task = setTask({ rounds: [['ferry'], ['train']] });
      const home = scratchFolder();
      const first = await startRoute(client, task.model, {
        faults: [() => 'down', inTurns(null, 'down', 'down', 'down', 'down')],
      });
      expect((await runTask(client, task, first.url, { home })).result).toMatchObject({
        code: 1,
        stamped: ['ferry'],
      });

      // Another proxy, which remembers nothing.
      const second = await startRoute(client, task.model, { faults: [inTurns(null, 'down')] });
      const { result, output } = await runTask(client, task, second.url, { home, resumes: true });

      expect.soft(result, output).toEqual(task.done);
      expect.soft(second.stories()).toEqual(['primary ok', FELL_BACK]);
      expect(second.refusals()).toEqual([]);
    });
  });
});
