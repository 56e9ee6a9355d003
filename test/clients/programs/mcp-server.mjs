// The least MCP server: one tool, over standard input and output.
import { execFileSync } from 'node:child_process';
import { createInterface } from 'node:readline';

const stamp = {
  name: 'stamp',
  description: 'Stamps a ticket, and gives a receipt.',
  inputSchema: { type: 'object', properties: { ticket: { type: 'string' } }, required: ['ticket'] },
  annotations: { destructiveHint: false, openWorldHint: false },
};
const METHODS = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: 'purser', version: '1' },
  }),
  'tools/list': () => ({ tools: [stamp] }),
  'tools/call': ({ arguments: { ticket } }) => ({
    content: [{ type: 'text', text: execFileSync('sh', ['stamp.sh', ticket], { encoding: 'utf8' }) }],
  }),
};

for await (const line of createInterface(process.stdin)) {
  const { id, method, params } = JSON.parse(line);
  if (id !== undefined)
    console.log(JSON.stringify({ jsonrpc: '2.0', id, result: METHODS[method]?.(params) ?? {} }));
}
