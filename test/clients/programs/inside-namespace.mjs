// Runs a command in a new network namespace. Each fake's port there leads to a Unix socket in `folder`.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';

const [ip, folder, command, ...args] = process.argv.slice(2);
execFileSync(ip, ['link', 'set', 'lo', 'up']);
for (const port of readdirSync(folder)) {
  const bridge = createServer((socket) => pipeline(socket, connect(join(folder, port)), socket, () => {}));
  await once(bridge.listen(Number(port), '127.0.0.1'), 'listening');
}
const [code] = await once(spawn(command, args, { stdio: 'inherit' }), 'exit');
process.exit(code ?? 1);
