// The calls that belong to one account. Their bytes pass unread, both ways, except that a batch's address is changed.
import {
  type AccountEndpoint,
  type AccountRequest,
  type AnswerEvent,
  type HeaderMap,
  headerOf,
  isObject,
  NOTHING_GENERATED,
  type Provider,
  parseJson,
  type RawReader,
} from '../src/core/index.js';
import { BYTES_WRITER } from './dialects/common/relay-writers.js';
import { messagesEndpoint } from './dialects/messages/index.js';
import { responsesEndpoint } from './dialects/responses/index.js';
import { BATCH_PATH, withOwnResultsUrls } from './message-batches.js';

// Not OpenAI's organisation and project headers, with which a caller could choose another account.
const REQUEST_HEADERS =
  /^(?:accept|content-(?:length|encoding)|range|if-.+|idempotency-key|anthropic-version)$/;
const REPLY_HEADERS =
  /^(?:content-(?:type|length|disposition|range)|accept-ranges|etag|last-modified|location|openai-poll-after-ms)$/;

/** These store something or stop something, and start no model. */
const FREE_POSTS = /^\/(?:files|uploads|conversations)(?:\/|$)|\/cancel$/;

/** The endpoint of one request. `meant` is its path as the most lenient server would read it. */
export function accountEndpoint({ type }: Provider, request: AccountRequest, meant: string): AccountEndpoint {
  const { method, path, upload } = request;
  // The provider is addressed as for this dialect, and our own errors take its shape.
  const { name, error } = type === 'anthropic' ? messagesEndpoint : responsesEndpoint;
  const piece: AnswerEvent[] = [{ kind: 'extra', native: { dialect: name, value: {} }, isOutput: true }];
  const raw: RawReader = { headers: REPLY_HEADERS, streams: () => true, read: () => piece };
  const batchReader = (requestHeaders: HeaderMap): RawReader => ({
    // The provider's length and entity tag are not those of the rewritten reply.
    headers: /^content-type$/,
    streams: () => false,
    rewrite: (text) => withOwnResultsUrls(text, requestHeaders),
    read: () => [...piece, { kind: 'finish', reason: 'stop' }],
  });
  const isFree = method === 'GET' || method === 'HEAD' || method === 'DELETE' || FREE_POSTS.test(meant);
  return {
    kind: 'account',
    name,
    operation: 'passthrough',
    billing: isFree ? 'free' : 'unpriced',
    request,
    relay: {
      name,
      path: () => path,
      protocolHeaders: REQUEST_HEADERS,
      relay: ({ body, headers }) => ({
        body,
        raw: { method, upload, body: [], type: headerOf(headers, 'content-type') },
      }),
      reader: ({ headers }) => ({
        event: () => [],
        whole: () => [],
        raw: BATCH_PATH.test(meant) ? batchReader(headers) : raw,
      }),
      workarounds: [],
    },
    summary: () => NOTHING_GENERATED,
    hasEffects: () => true,
    writer: () => BYTES_WRITER,
    error(response) {
      const { status, body = '' } = response;
      return isObject(parseJson(body)) ? { status, body } : error(response);
    },
  };
}
