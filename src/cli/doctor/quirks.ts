// Finds what a target does not take in an agent's request, as the proxy would over a conversation's first turns.
import type { Key, Simplification } from '../../core/index.js';
import type { ProbeTarget } from '../../features/probe/probe-targets.js';
import type { ProxyHost } from '../../proxy.js';
import { examine } from './examine.js';

const MAX_REQUESTS = 16;
const ID = 'toolu_01DoctorDoctorDoctorDoct';
const NAME = 'mcp__notes-server__save_note_to_folder';

const SCHEMA = {
  type: 'object',
  properties: {
    folder: { $ref: '#/$defs/folder' },
    title: { anyOf: [{ type: 'string', maxLength: 80 }, { type: 'null' }] },
  },
  required: ['folder'],
  additionalProperties: false,
  $defs: { folder: { type: 'string', pattern: '^[a-z]+$' } },
};

/** One turn of a tool loop, with the things that servers most often refuse. */
const AGENTS_TURN = {
  messages: [
    { role: 'system', content: 'Be brief.' },
    { role: 'user', content: [{ type: 'text', text: 'Save a note.' }] },
    {
      role: 'assistant',
      content: null,
      tool_calls: [{ id: ID, type: 'function', function: { name: NAME, arguments: '{"folder":"home"}' } }],
    },
    { role: 'tool', tool_call_id: ID, content: 'Saved.' },
    { role: 'system', content: 'No task is left.' },
    { role: 'user', content: 'Say OK.' },
  ],
  tools: [{ type: 'function', function: { name: NAME, description: 'Saves a note.', parameters: SCHEMA } }],
  parallel_tool_calls: false,
  temperature: 0.5,
  user: 'doctor',
  max_tokens: 16,
};

/** Undefined if the search did not end, as when the target takes no tools in any form. */
export async function findQuirks(
  engine: ProxyHost,
  probeTarget: ProbeTarget,
  key: Key,
  timeoutMs: number,
): Promise<readonly Simplification[] | undefined> {
  for (let count = 0; count < MAX_REQUESTS; count++) {
    const { serving } = await examine(
      engine,
      { ...probeTarget, endpoint: 'chat' },
      key,
      timeoutMs,
      AGENTS_TURN,
    );
    if (!serving) return undefined;
    const { needed = [], suspects = [], untested = [] } = serving.plain?.known ?? {};
    if (suspects.length + untested.length === 0) return needed;
  }
  return undefined;
}
