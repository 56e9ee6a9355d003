import type {
  ClientStyle,
  DialectName,
  EndpointName,
  RequestHead,
  RoutedEndpoint,
  TargetDialect,
} from '../src/core/index.js';
import { withAccountItems } from './account-items.js';
import { codexStyle, openAiStyle } from './dialects/chat/caller/style.js';
import { chatEndpoint, chatTarget } from './dialects/chat/index.js';
import { embeddingsEndpoint, embeddingsTarget } from './dialects/embeddings/index.js';
import { googleStyle } from './dialects/gemini/caller/style.js';
import { GEMINI_PATHS, geminiPath, geminiTarget } from './dialects/gemini/index.js';
import { anthropicStyle } from './dialects/messages/caller/style.js';
import { messagesEndpoint, messagesTarget } from './dialects/messages/index.js';
import { OTHER_ENDPOINTS, OTHER_TARGETS } from './dialects/other/index.js';
import { responsesEndpoint, responsesTarget } from './dialects/responses/index.js';
import { compact, countTokens, inputTokens } from './side-calls.js';

const ROUTED: [string, RoutedEndpoint][] = [
  ['/chat/completions', chatEndpoint],
  ['/responses', responsesEndpoint],
  ['/messages', messagesEndpoint],
  ['/embeddings', embeddingsEndpoint],
  ['/responses/input_tokens', inputTokens],
  ['/responses/compact', compact],
  ['/messages/count_tokens', countTokens],
  ...OTHER_ENDPOINTS,
];

/** The calls that are routed by their `model`, by their paths under `/v1`. */
export const ENDPOINTS: ReadonlyMap<string, RoutedEndpoint> = new Map(
  ROUTED.map(([path, endpoint]) => [path, withAccountItems(endpoint)]),
);

/** Every path that takes a routed request, as a Hono pattern. Clients differ on whether their base URL has the `/v1`. */
export const PATHS: readonly (readonly [string, RoutedEndpoint])[] = [
  ...[...ENDPOINTS].flatMap(([path, endpoint]) => [
    [`/v1${path}`, endpoint] as const,
    [path, endpoint] as const,
  ]),
  ...GEMINI_PATHS,
];

/** The last takes any client that the others do not recognise. */
export const CLIENT_STYLES: readonly ClientStyle[] = [anthropicStyle, googleStyle, codexStyle, openAiStyle];

export const styleOf = (head: RequestHead): ClientStyle =>
  CLIENT_STYLES.find((style) => style.recognises(head)) as ClientStyle;

export const DIALECTS: Readonly<Record<DialectName, TargetDialect>> = {
  chat: chatTarget,
  responses: responsesTarget,
  messages: messagesTarget,
  gemini: geminiTarget,
  embeddings: embeddingsTarget,
  ...OTHER_TARGETS,
};

/** The caller's headers that go upstream. `forward_headers` adds to them. */
export const FORWARDED_HEADERS = [
  'user-agent',
  'openai-beta',
  'anthropic-beta',
  'http-referer',
  'x-title',
  'x-client-request-id',
  'traceparent',
  'tracestate',
];

/** The usual endpoint of this name, and the pattern of its first path. */
export function endpointNamed(name: EndpointName): { endpoint: RoutedEndpoint; path: string } {
  const [path, endpoint] = PATHS.find(([, endpoint]) => endpoint.name === name) as [string, RoutedEndpoint];
  return { endpoint, path };
}

/** Where a caller posts a request to the proxy. Only Gemini's path depends on the request. */
export const pathFor = (name: EndpointName, model: string, stream: boolean): string =>
  name === 'gemini' ? geminiPath(model, stream) : endpointNamed(name).path;
