// The real clients, through the proxy, to fakes of the vendors.
import { describe, expect, test } from 'vitest';
import { CLIENTS, MODULES, runTask } from './clients.js';
import { FATAL, FELL_BACK, inTurns, SURVIVED } from './conditions.js';
import { startRoute } from './route.js';
import { setTask } from './task.js';

describe.skipIf(!MODULES).each(Object.entries(CLIENTS))('%s', { timeout: 90_000 }, (_, client) => {
  test.each(Object.entries(SURVIVED))('finishes its task: %s', async (_, { rounds, fault, route, turns }) => {
    const task = setTask({ rounds });
    const proxy = await startRoute(client, task.model, {
      faults: [fault],
      route: { resume: true, ...route },
    });
    const { result, output } = await runTask(client, task, proxy.url);

    expect.soft(result, output).toEqual(task.done);
    // One request a turn: the client never had to ask again.
    expect.soft(proxy.stories()).toEqual(turns);
    expect(proxy.refusals()).toEqual([]);
  });

  test('switches vendor and back, and each vendor gets its own reasoning and no other', async () => {
    const task = setTask({ rounds: [['ferry'], ['train'], ['tram']] });
    const proxy = await startRoute(client, task.model, { faults: [inTurns(null, 'down', null, 'down')] });
    const { result, output } = await runTask(client, task, proxy.url);

    expect.soft(result, output).toEqual(task.done);
    expect.soft(proxy.stories()).toEqual(['primary ok', FELL_BACK, 'primary ok', FELL_BACK]);
    expect.soft(proxy.refusals()).toEqual([]);
    const vendors = [proxy.primary, proxy.backup];
    const signers = vendors.filter(({ served }) => served[0].seal);
    expect(signers).not.toEqual([]);
    for (const signer of signers) {
      const gotItBack = ({ served }) => served[1].request.includes(signer.served[0].seal);
      expect(vendors.map(gotItBack)).toEqual(vendors.map((vendor) => vendor === signer));
    }
  });

  test.each(Object.entries(FATAL))('with no resume, fails loudly: %s', async (_, { fault, stamped }) => {
    const task = setTask();
    const proxy = await startRoute(client, task.model, { faults: [fault, fault], route: {} });
    const { result, output } = await runTask(client, task, proxy.url);

    expect(result, output).toMatchObject({ code: 1, stamped });
    expect(output).toMatch(client.complaint ?? /The answer is incomplete: primary\/\S+ broke off/);
  });
});
