import type { ChildProcess } from 'node:child_process';

/**
 * Node's primary keeps a connection that it has dealt to a worker until the worker acknowledges it. If the worker
 * dies first, Node never closes it, and its caller waits for ever. Node has no public way to reach such a
 * connection, so this follows the cluster's own messages.
 */
export function closeStrandedConnections(worker: ChildProcess): void {
  const unacknowledged = new Map<unknown, { close(): void }>();
  // A process that could not be spawned has no channel.
  if (!worker.connected) return;
  worker.send = new Proxy(worker.send, {
    apply(send, self, args) {
      const [message, connection] = args;
      if (message.act === 'newconn') unacknowledged.set(message.seq, connection);
      return Reflect.apply(send, self, args);
    },
  });
  worker.on('internalMessage', ({ ack }) => unacknowledged.delete(ack));
  worker.once('close', () => {
    for (const connection of unacknowledged.values()) connection.close();
  });
}
