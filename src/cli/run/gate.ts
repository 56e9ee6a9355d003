// Every user of a machine can reach its loopback ports, so a run's proxy answers only those who know its secret.
import type { IncomingMessage, Server, ServerResponse } from 'node:http';
import type { Duplex } from 'node:stream';
import { headerOf } from '../../core/index.js';
import { isSameKey } from '../../http/access.js';

/** The keys of the run's one client, and of its status page. Only the first is ever given out. */
export interface Secrets {
  readonly client: string;
  readonly admin: string;
}

export const KEY_HEADER = 'x-understudy-key';

const REFUSAL = JSON.stringify({
  error: {
    code: 'forbidden',
    message:
      'This proxy serves only the program that `understudy run` started. Its address is in UNDERSTUDY_URL.',
  },
});

/**
 * Lets in only the requests that have the secret, in a header or as the first part of their path. The path suits
 * any program that takes a base URL, and leaves the usual headers to the program's own credential.
 */
export function installGate(server: Server, secrets: Secrets): void {
  function guard<Reply>(event: string, refuse: (reply: Reply) => void): void {
    for (const listener of server.listeners(event)) {
      server.off(event, listener as () => void).on(event, (request, reply, ...rest) => {
        if (admit(request, secrets)) listener.call(server, request, reply, ...rest);
        else refuse(reply);
      });
    }
  }
  guard('request', (response: ServerResponse) =>
    response.writeHead(403, { 'content-type': 'application/json', connection: 'close' }).end(REFUSAL),
  );
  guard('upgrade', (socket: Duplex) => socket.destroy());
}

/** Rewrites a request that has the secret into one that the proxy takes from a client, or from its operator. */
function admit(request: IncomingMessage, { client, admin }: Secrets): boolean {
  const { headers, url = '' } = request;
  const [, first = '', rest = ''] = /^\/([^/?]*)\/?(.*)/.exec(url) ?? [];
  if (isSameKey(first, client)) request.url = `/${rest}`;
  else if (!isSameKey(headerOf(headers, KEY_HEADER) ?? '', client)) return false;
  headers[KEY_HEADER] = client;
  if (/^\/(?:status|metrics)\b/.test(request.url ?? '')) headers.authorization = `Bearer ${admin}`;
  return true;
}
