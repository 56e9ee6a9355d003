// `streamText` takes an error event and a clean end for success, so only a broken connection makes it throw.
import { describe, expect, test } from 'vitest';
import { MODULES, program, runTask } from './clients.js';
import { startRoute } from './route.js';
import { setTask } from './task.js';

const ANSWER = 'The ferry leaves at nine, and it is back before the café closes.';

describe.skipIf(!MODULES).each(['chat', 'responses'])('streamText on %s', { timeout: 90_000 }, (dialect) => {
  test.each([dialect, 'anthropic'])('throws when a %s target is cut', async (vendor) => {
    const client = {
      launch: program('stream-text.mjs', dialect),
      model: 'gpt-5.5',
      vendors: [vendor, vendor],
    };
    const proxy = await startRoute(client, () => ({ text: ANSWER }), {
      faults: [() => ({ at: 'text' })],
      route: {},
    });
    const { result } = await runTask(client, setTask(), proxy.url);

    expect(JSON.parse(result.stdout)).toEqual({
      read: 'The ferry leaves at nine, and it is back before ',
      reported: expect.stringContaining('The answer is incomplete'),
      thrown: 'AI_APICallError',
    });
  });
});
