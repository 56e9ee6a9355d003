// OpenAI's models are trained on these tools, so callers send no schema. Any other model needs one.
import type { JsonObject } from '../../../../src/core/index.js';

const STRING = { type: 'string' };
const INTEGER = { type: 'integer' };
const STRINGS = { type: 'array', items: STRING };
const object = (properties: JsonObject, ...required: string[]) => ({ type: 'object', properties, required });

export const BUILT_IN_TOOLS: Readonly<Record<string, { description: string; parameters: JsonObject }>> = {
  local_shell: {
    description: "Runs a program on the user's machine. `command` is the program and its arguments.",
    parameters: object({ command: STRINGS, working_directory: STRING, timeout_ms: INTEGER }, 'command'),
  },
  shell: {
    description: "Runs shell commands on the user's machine, one after another.",
    parameters: object({ commands: STRINGS, timeout_ms: INTEGER, max_output_length: INTEGER }, 'commands'),
  },
  apply_patch: {
    description:
      'Creates, updates or deletes one file. For a new file, each line of `diff` starts with "+". For an update, ' +
      'each hunk starts with a line "@@", and its lines start with " " (context), "-" or "+".',
    parameters: object(
      {
        type: { ...STRING, enum: ['create_file', 'update_file', 'delete_file'] },
        path: STRING,
        diff: STRING,
      },
      'type',
      'path',
    ),
  },
  tool_search: {
    description: 'Finds more tools, and makes them available.',
    parameters: object({ query: STRING }, 'query'),
  },
};
