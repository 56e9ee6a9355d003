import type { Host, Provider } from '../../src/core/index.js';
import { pathSegment } from '../dialects/common/names.js';
import { ANTHROPIC_VERSION, addKey } from './credentials.js';
import { withQuery } from './query.js';

/** The ways in which people end an Azure base URL. */
const ENDING = /\/openai(?:\/v1|\/deployments\/([^/]+))?$/;

interface Address {
  /** The path above `/openai` and `/anthropic`. */
  readonly resource: string;
  readonly root: string;
  readonly query: string;
  readonly hasDeployments: boolean;
  /** The one that the base URL names. */
  readonly deployment: string | undefined;
}

const addresses = new WeakMap<Provider, Address>();

/** Azure's v1 API, its deployments, and Claude on Foundry. */
export const azure: Host = {
  request(dialect, upstream, body, headers) {
    const { target, key } = upstream;
    const { resource, root, query, hasDeployments, deployment } = addressOf(target.provider);
    const isMessages = dialect.name === 'messages';
    addKey(headers, isMessages ? 'x-api-key' : 'api-key', key.secret, isEntraToken(key.secret));
    let path = dialect.path(upstream);
    if (isMessages) {
      headers['anthropic-version'] ??= ANTHROPIC_VERSION;
      path = `${resource}/anthropic/v1${path}`;
    } else {
      const isDeployed = hasDeployments && dialect.name !== 'responses';
      if (isDeployed) path = `/deployments/${deployment ?? pathSegment(target.model)}${path}`;
      path = root + withQuery(path, query);
    }
    return { path, headers, body: body.packets() };
  },
};

const isEntraToken = (secret: string) => secret.startsWith('eyJ') && secret.split('.').length === 3;

function addressOf(provider: Provider): Address {
  const known = addresses.get(provider);
  if (known) return known;
  const { basePath, apiVersion } = provider;
  const query = new URLSearchParams(provider.query);
  if (apiVersion) query.set('api-version', apiVersion);
  const ending = ENDING.exec(basePath);
  const resource = basePath.slice(0, ending?.index);
  const deployment = ending?.[1];
  // The v1 API has versions too, `v1` and `preview`, but only dated ones mean deployments.
  const hasDeployments = deployment !== undefined || /^\d/.test(query.get('api-version') ?? '');
  const isGateway = basePath !== '' && !ending;
  const root = hasDeployments ? `${resource}/openai` : isGateway ? basePath : `${resource}/openai/v1`;
  const address = { resource, root, query: query.size > 0 ? `?${query}` : '', hasDeployments, deployment };
  addresses.set(provider, address);
  return address;
}
