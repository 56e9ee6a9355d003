// Gemini CLI on an API key, through `understudy run` with no config.
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { GEMINI_SETTINGS, MODULES } from './clients.js';
import { inAnswer } from './conditions.js';
import { setTask } from './task.js';
import { CAN_ISOLATE, rootOf, runThrough } from './through-run.js';
import { startVendor, VENDORS } from './vendors/index.js';

test.skipIf(!MODULES || !CAN_ISOLATE)(
  'Gemini CLI finishes on another vendor when Google goes down',
  { timeout: 90_000 },
  async () => {
    const task = setTask();
    const google = await startVendor(VENDORS.gemini, task.model, inAnswer('down'));
    const backup = await startVendor(VENDORS.anthropic, task.model);
    const command = [join(MODULES, '.bin/gemini'), '-m', VENDORS.gemini.model, '--yolo', '-p', task.prompt];
    const { result, output } = await runThrough(command, task, {
      vendors: [google, backup],
      files: { '.gemini/settings.json': JSON.stringify(GEMINI_SETTINGS) },
      env: {
        GEMINI_API_KEY: 'dummy-google',
        GOOGLE_GEMINI_BASE_URL: rootOf(google),
        GEMINI_CLI_TRUST_WORKSPACE: 'true',
        ANTHROPIC_API_KEY: 'dummy-anthropic',
        ANTHROPIC_BASE_URL: rootOf(backup),
      },
    });

    expect(result, output).toEqual({ ...task.done, stdout: expect.stringContaining(task.done.stdout) });
    expect([google.served.length, backup.served.length]).toEqual([1, 1]);
    expect(google.calls[0].headers['x-goog-api-key']).toBe('dummy-google');
    expect(JSON.stringify(backup.calls.map(({ headers }) => headers))).not.toContain('dummy-google');
  },
);
