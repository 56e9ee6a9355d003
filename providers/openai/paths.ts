import type { EndpointName, Target } from '../../src/core/index.js';
import { pathSegment } from '../common/names.js';

const PATHS: Record<EndpointName, string> = {
  chat: '/chat/completions',
  responses: '/responses',
  embeddings: '/embeddings',
};

/** The ways in which people end an Azure base URL. */
const AZURE_ENDING = /\/openai(?:\/v1|\/deployments\/([^/]+))?$/;

export function pathOf(endpoint: EndpointName, target: Target): string {
  const { basePath, query, quirks } = target.provider;
  return quirks.deployments ? azurePath(endpoint, target) : basePath + PATHS[endpoint] + query;
}

function azurePath(endpoint: EndpointName, { provider, model }: Target): string {
  const { basePath, apiVersion } = provider;
  const query = new URLSearchParams(provider.query);
  if (apiVersion) query.set('api-version', apiVersion);
  const tail = PATHS[endpoint] + (query.size > 0 ? `?${query}` : '');

  const ending = AZURE_ENDING.exec(basePath);
  const root = `${basePath.slice(0, ending?.index)}/openai`;
  const deployment = ending?.[1];
  // The v1 API has versions too, `v1` and `preview`, but only dated ones mean deployments.
  if (deployment || /^\d/.test(query.get('api-version') ?? '')) {
    if (endpoint === 'responses') return root + tail;
    return `${root}/deployments/${deployment ?? pathSegment(model)}${tail}`;
  }
  const isGateway = basePath !== '' && !ending;
  return (isGateway ? basePath : `${root}/v1`) + tail;
}
