import { once } from 'node:events';
import { createServer } from 'node:tls';
import { expect, onTestFinished, test } from 'vitest';
import { createClient } from '../../../src/features/fleet/client.js';

test("a cluster's node is told its server name", async () => {
  const server = createServer({
    SNICallback(name, done) {
      server.emit('named', name);
      done(new Error('This server has no certificate.'));
    },
  });
  await once(server.listen(0, 'localhost'), 'listening');
  const client = createClient({
    url: 'rediss://localhost',
    cluster: [{ host: 'localhost', port: server.address().port }],
  });
  client.on('error', () => {});
  onTestFinished(() => {
    client.disconnect();
    server.close();
  });
  expect(await once(server, 'named')).toEqual(['localhost']);
});
