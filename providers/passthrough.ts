// The calls that belong to one account. Their bytes pass unread, both ways.
import {
  type AnswerEvent,
  type Endpoint,
  type ErrorResponse,
  headerOf,
  isObject,
  type Provider,
  parseJson,
  type RawReader,
  type TargetDialect,
} from '../src/core/index.js';
import { passthroughIn } from '../src/core/passthrough.js';
import { BYTES_WRITER } from './dialects/common/relay-writers.js';
import { messagesEndpoint } from './dialects/messages/index.js';
import { responsesEndpoint } from './dialects/responses/index.js';

// Not OpenAI's organisation and project headers, with which a caller could choose another account.
const REQUEST_HEADERS =
  /^(?:accept|content-(?:length|encoding)|range|if-.+|idempotency-key|anthropic-version)$/;
const REPLY_HEADERS =
  /^(?:content-(?:type|length|disposition|range)|accept-ranges|etag|last-modified|location|openai-poll-after-ms)$/;
const SUMMARY = { maxTokens: undefined, choices: 0, hasTools: false, isEditable: false };

/** `base` says how the provider is addressed, and what shape our errors have. */
function passthrough(base: Endpoint, free: boolean): Endpoint {
  const { name } = base;
  const piece: AnswerEvent[] = [{ kind: 'extra', native: { dialect: name, value: {} }, isOutput: true }];
  const raw: RawReader = { headers: REPLY_HEADERS, streams: () => true, read: () => piece };
  const relay: TargetDialect = {
    name,
    path: ({ body }) => passthroughIn(body).path,
    protocolHeaders: REQUEST_HEADERS,
    relay({ body, headers }) {
      const { method, upload } = passthroughIn(body);
      return { body, raw: { method, upload, body: [], type: headerOf(headers, 'content-type') } };
    },
    reader: () => ({ event: () => [], whole: () => [], raw }),
    workarounds: [],
  };
  const error = (error: ErrorResponse) => {
    const { status, body = '' } = error;
    return isObject(parseJson(body)) ? { status, body } : base.error(error);
  };
  return {
    name,
    operation: 'passthrough',
    isPassthrough: true,
    free,
    unpriced: !free,
    relay,
    replyFormat: () => 'bytes',
    writer: () => BYTES_WRITER,
    check() {},
    summary: () => SUMMARY,
    hasEffects: () => true,
    session: () => undefined,
    error,
  };
}

const both = (base: Endpoint) => ({ free: passthrough(base, true), unpriced: passthrough(base, false) });
const OPENAI = both(responsesEndpoint);
const ANTHROPIC = both(messagesEndpoint);

/** These store something or stop something, and start no model. */
const FREE_POSTS = /^\/(?:files|uploads|conversations)(?:\/|$)|\/cancel$/;

export function passthroughEndpoint({ type }: Provider, method: string, path: string): Endpoint {
  const isFree = method === 'GET' || method === 'HEAD' || method === 'DELETE' || FREE_POSTS.test(path);
  return (type === 'anthropic' ? ANTHROPIC : OPENAI)[isFree ? 'free' : 'unpriced'];
}
