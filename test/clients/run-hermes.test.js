// Hermes Agent through `understudy run`, while its provider fails every request in one way.
import { existsSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { beginStream, hangs, refuses, sse, throttles } from '../support/upstream.js';
import { setTask } from './task.js';
import { CAN_ISOLATE, rootOf, runThrough } from './through-run.js';
import { startVendor, VENDORS } from './vendors/index.js';

const HERMES = findHermes();

function findHermes() {
  const program = process.env.UNDERSTUDY_TEST_HERMES;
  if (program && existsSync(program)) return program;
  const problem = 'UNDERSTUDY_TEST_HERMES does not name its program';
  if (process.env.CI) throw new Error(`CI must run the tests of Hermes Agent, and ${problem}.`);
  console.warn(`Skipping the tests of Hermes Agent: ${problem}.`);
  return undefined;
}

const HALF = 'I will stamp the ';

/** Each has the reason that the proxy should give it, and a script. */
const FAULTS = {
  'a 503': ['overloaded', refuses(503, 'Service unavailable')],
  'a 500': ['server_error', refuses(500, 'Something went wrong', { type: 'server_error' })],
  'a 529': ['overloaded', refuses(529, 'Overloaded', { type: 'overloaded_error' })],
  'a 429': ['rate_limit', throttles(1)],
  'a dropped connection': ['connection', (_call, response) => response.destroy()],
  silence: ['timeout', hangs],
  "a gateway's page": [
    'server_error',
    (_call, response) => response.writeHead(502, { 'content-type': 'text/html' }).end('<h1>502</h1>'),
  ],
  'an error inside a 200': [
    'server_error',
    (call, response) =>
      beginStream(call, response).then(() =>
        response.end(sse({ error: { code: 502, message: 'Upstream error' } })),
      ),
  ],
  'a stream that is cut': [
    'connection',
    (call, response) => beginStream(call, response, HALF).then(() => response.destroy()),
  ],
  'a stream that stops early': [
    'connection',
    (call, response) => beginStream(call, response, HALF).then(() => response.end()),
  ],
};

describe.skipIf(!HERMES || !CAN_ISOLATE)('Hermes Agent behind understudy run', { timeout: 120_000 }, () => {
  test.each(Object.entries(FAULTS))('finishes its task under %s', async (_, [reason, script]) => {
    const task = setTask();
    const fault = () => (response, body) => script({ body, number: 1 }, response);
    const primary = await startVendor(VENDORS.chat, task.model, fault);
    const backup = await startVendor(VENDORS.anthropic, task.model);

    const { result, output } = await runThrough([HERMES, '-z', task.prompt, '-t', 'terminal'], task, {
      vendors: [primary, backup],
      env: {
        OPENAI_API_KEY: 'own',
        OPENAI_BASE_URL: primary.url,
        ANTHROPIC_API_KEY: 'paid',
        ANTHROPIC_BASE_URL: rootOf(backup),
      },
      files: {
        '.hermes/config.yaml': 'model: { default: gpt-4.1 }\nsecurity: { tirith_enabled: false }',
        // Silence would otherwise be waited on for two minutes.
        ...(script === hangs && {
          '.understudy/understudy.yaml': 'defaults: { timeouts: { first_token: 3s } }',
        }),
      },
    });

    expect(result, output).toEqual(task.done);
    expect([primary.calls[0].key, backup.refusals]).toEqual(['own', []]);
    expect(output).toContain('Understudy: 2 requests, 2 saved.');
    expect(output).toContain(`(${reason})`);
  });
});
