import type { RoutedEndpoint } from '../../../src/core/index.js';
import { geminiEndpoint, geminiStreamEndpoint } from './caller/index.js';
import { countEndpoint } from './count.js';
import { methodPath } from './target/index.js';

const METHODS = {
  generateContent: geminiEndpoint,
  streamGenerateContent: geminiStreamEndpoint,
  countTokens: countEndpoint,
};

/** Hono patterns in which `resource` is a model's name and its method. A route's name may hold `/` and `:`. */
export const GEMINI_PATHS = ['/v1beta', '/v1', ''].flatMap((version) =>
  Object.entries(METHODS).map(([method, endpoint]): [string, RoutedEndpoint] => [
    `${version}/models/:resource{.+(?::|%3[Aa])${method}}`,
    endpoint,
  ]),
);

/** Where a caller asks the proxy for an answer. */
export const geminiPath = (model: string, stream: boolean): string => `/v1beta${methodPath(model, stream)}`;
