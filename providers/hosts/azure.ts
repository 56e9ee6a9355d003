import type { Host, Provider } from '../../src/core/index.js';
import { pathSegment } from '../dialects/common/names.js';
import { ANTHROPIC_VERSION, addKey } from './credentials.js';
import { withQuery } from './query.js';

/** The ways in which people end an Azure base URL. */
const ENDING = /\/(?:openai|anthropic)(?:\/v1|\/deployments\/([^/]+))?$/;
/** The first dated version of the API that has Responses. */
const FIRST_WITH_RESPONSES = '2025-03-01';

interface Address {
  /** The path above `/openai` and `/anthropic`. */
  readonly resource: string;
  readonly root: string;
  readonly query: string;
  readonly hasDeployments: boolean;
  /** Where Responses is asked. Under a version that lacks it, that is the v1 API. */
  readonly responses: Pick<Address, 'root' | 'query'>;
  /** The one that the base URL names. */
  readonly deployment: string | undefined;
}

const addresses = new WeakMap<Provider, Address>();

/** Azure's v1 API, its deployments, and Claude on Foundry. */
export const azure: Host = {
  request(dialect, upstream, body, headers) {
    const { target, key } = upstream;
    const { resource, root, query, hasDeployments, deployment, responses } = addressOf(target.provider);
    const isMessages = dialect.name === 'messages';
    addKey(headers, isMessages ? 'x-api-key' : 'api-key', key.secret, isEntraToken(key.secret));
    let path = dialect.path(upstream);
    if (isMessages) {
      headers['anthropic-version'] ??= ANTHROPIC_VERSION;
      path = `${resource}/anthropic/v1${path}`;
    } else if (dialect.name === 'responses') {
      // Requests about files and batches are also addressed as this dialect, and old versions do have those.
      const api = path.startsWith('/responses') ? responses : { root, query };
      path = api.root + withQuery(path, api.query);
    } else {
      if (hasDeployments) path = `/deployments/${deployment ?? pathSegment(target.model)}${path}`;
      path = root + withQuery(path, query);
    }
    return { path, headers, body: body.packets() };
  },
};

const isEntraToken = (secret: string) => secret.startsWith('eyJ') && secret.split('.').length === 3;

const queryText = (query: URLSearchParams) => (query.size > 0 ? `?${query}` : '');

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
  const date = /^\d.*/.exec(query.get('api-version') ?? '')?.[0];
  const hasDeployments = deployment !== undefined || date !== undefined;
  const isGateway = basePath !== '' && !ending;
  const root = hasDeployments ? `${resource}/openai` : isGateway ? basePath : `${resource}/openai/v1`;
  const usual = { root, query: queryText(query) };
  query.delete('api-version');
  const isTooOld = date !== undefined && date < FIRST_WITH_RESPONSES;
  const responses = isTooOld ? { root: `${resource}/openai/v1`, query: queryText(query) } : usual;
  const address = { ...usual, resource, hasDeployments, deployment, responses };
  addresses.set(provider, address);
  return address;
}
