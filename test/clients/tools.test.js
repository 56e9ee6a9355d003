// The agents' less ordinary tools, translated for each kind of target.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { describe, expect, test } from 'vitest';
import { CLIENTS, MODULES, runTask } from './clients.js';
import { startRoute } from './route.js';
import { commandFor, setTask } from './task.js';
import { VENDORS } from './vendors/index.js';

const { Codex: codex, 'Claude Code': claudeCode } = CLIENTS;
const PIXEL =
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';
const NOTE = 'Deck "B" \\ café';
const MCP_SERVER = fileURLToPath(new URL('programs/mcp-server.mjs', import.meta.url));

/** The model makes each of the `calls` in a turn of its own, and then answers. */
const USES = {
  'Codex patches a file and looks at an image': {
    client: codex,
    calls: [
      ['apply_patch', { input: `*** Begin Patch\n*** Add File: note.txt\n+${NOTE}\n*** End Patch` }],
      ['view_image', { path: 'map.png' }],
    ],
    check({ folder }, lastRequest) {
      expect(readFileSync(join(folder, 'note.txt'), 'utf8')).toBe(`${NOTE}\n`);
      expect(lastRequest).toMatch(/"(data:image\/png;base64,)?iVBOR/);
    },
  },
  "Codex searches for an MCP server's tool, and calls it in its namespace": {
    client: codex,
    settings: `mcp_servers.purser = { command = "node", args = ["${MCP_SERVER}"], required = true }`,
    calls: [
      ['tool_search', { query: 'stamp a ticket' }],
      ['mcp__purser__stamp', { ticket: 'ferry' }],
    ],
    check: (task) => expect(task.stamped()).toEqual(['ferry']),
  },
  'Codex, for a model that calls its tools from code, gives one call two results': {
    client: { ...codex, model: 'gpt-6.3-astra' },
    calls: [
      [
        'functions__exec',
        {
          input: `notify("Stamping now"); text(await tools.exec_command({ cmd: "${commandFor('ferry')}", login: false }))`,
        },
      ],
    ],
    check(task, lastRequest) {
      expect(task.stamped()).toEqual(['ferry']);
      expect(lastRequest).toContain('receipt-ferry');
      // Once in the call, and once as a result.
      expect(lastRequest.match(/Stamping now/g)).toHaveLength(2);
    },
  },
  'Claude Code loads a deferred tool and looks at an image': {
    client: claudeCode,
    calls: [
      ['ToolSearch', { query: 'select:TaskStop', max_results: 1 }],
      ['Read', { file_path: 'map.png' }],
    ],
    check(_, lastRequest) {
      expect(lastRequest).toContain('"name":"TaskStop"');
      expect(lastRequest).toMatch(/"(data:image\/png;base64,)?iVBOR/);
    },
  },
};

function modelThatMakes(calls) {
  return ({ tools, turns }) => {
    const [name, args] = calls[turns.filter(({ role }) => role === 'tool').length] ?? [];
    if (!name) return { text: 'All done.' };
    return tools.includes(name)
      ? { calls: [{ name, args }] }
      : { text: `I was not offered ${name}: ${tools}` };
  };
}

describe.skipIf(!MODULES).each(Object.entries(USES))('%s', { timeout: 90_000 }, (_, use) => {
  const [own] = use.client.vendors;

  test.each(Object.keys(VENDORS).filter((name) => name !== own))('on %s', async (vendor) => {
    const client = { ...use.client, vendors: [vendor, vendor] };
    const task = setTask();
    writeFileSync(join(task.folder, 'map.png'), PIXEL, 'base64');
    const proxy = await startRoute(client, modelThatMakes(use.calls));
    const { result, output } = await runTask(client, task, proxy.url, use);

    expect.soft(result, output).toMatchObject({ code: 0, stdout: 'All done.' });
    expect.soft(proxy.stories()).toEqual(Array(use.calls.length + 1).fill('primary ok'));
    expect.soft(proxy.refusals()).toEqual([]);
    use.check(task, proxy.primary.calls.at(-1).text);
  });
});
