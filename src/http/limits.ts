import type { IncomingMessage } from 'node:http';
import { endUserOf } from '../../providers/dialects/common/end-user.js';
import { Body, type Client, nameOfClient } from '../core/index.js';
import type { FeatureHost } from '../features/feature.js';
import { endUserFor } from './call.js';

/** What `GET /v1/limits` tells a caller about itself. A plain key may ask about an end user, by `x-understudy-user`. */
export async function describeLimits(host: FeatureHost, client: Client, { headers }: IncomingMessage) {
  const user = endUserFor(client, endUserOf(Body.of({}), headers));
  return {
    client: nameOfClient(client) ?? null,
    user: user ?? null,
    routes: client.routes ?? [...host.config.routes.keys()],
    expires_at: client.expiresAt === undefined ? null : new Date(client.expiresAt).toISOString(),
    limits: await host.limitsOf(client, user),
  };
}
