// The real clients, through the built proxy, to fakes of the vendors.
import { describe, expect, test } from 'vitest';
import { CLIENTS, MODULES, runTask } from './clients.js';
import { FATAL, SURVIVED } from './conditions.js';
import { startRoute, storyOf } from './route.js';
import { TICKET } from './task.js';

describe.skipIf(!MODULES).each(Object.entries(CLIENTS))('%s', { timeout: 90_000 }, (_, client) => {
  test.each(Object.entries(SURVIVED))('finishes its task: %s', async (_, { fault, turns }) => {
    const { url, primary, backup, requests } = await startRoute(client, {
      faults: [fault],
      route: { resume: true },
    });
    const { code, stdout, output, answer, stamped } = await runTask(client, url);

    expect.soft({ code, stdout, stamped }, output).toEqual({ code: 0, stdout: answer, stamped: [TICKET] });
    // One request a turn: the client never had to ask again.
    expect.soft((await requests()).map(storyOf)).toEqual(turns);
    expect([...primary.refusals, ...backup.refusals]).toEqual([]);
  });

  test.each(Object.entries(FATAL))('fails loudly: %s', async (_, { fault, toolRuns }) => {
    const { url, primary, backup, requests } = await startRoute(client, { faults: [fault, fault] });
    const { code, stdout, output, stamped } = await runTask(client, url);
    console.log(code, JSON.stringify(stdout), output.slice(-1500), (await requests()).map(storyOf));
    expect(code, output).toBe(1);
    expect(stamped).toHaveLength(toolRuns);
    expect([...primary.refusals, ...backup.refusals]).toEqual([]);
  });
});
