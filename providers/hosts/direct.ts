import type { Host } from '../../src/core/index.js';
import { ANTHROPIC_VERSION, addAnthropicKey, addBearer, addKey } from './credentials.js';
import { withQuery } from './query.js';

const OPENAI_ENDING = /(?:\/compatible-mode)?(?:\/v1)?$/;

/** A vendor's own API, or a server modelled on one. */
export const direct: Host = {
  request(dialect, upstream, body, headers) {
    const { type, basePath, query, apiVersion, quirks } = upstream.target.provider;
    const { secret } = upstream.key;
    let root = basePath;
    switch (dialect.name) {
      case 'gemini':
        addKey(headers, 'x-goog-api-key', secret, secret.startsWith('ya29.'));
        break;
      case 'messages':
        headers['anthropic-version'] ??= apiVersion ?? ANTHROPIC_VERSION;
        if (quirks.messagesPath && !root.includes('/anthropic'))
          root = root.replace(OPENAI_ENDING, quirks.messagesPath);
        addAnthropicKey(headers, secret);
        // Of the OpenAI-compatible servers that also speak Messages, some look only for a bearer.
        if (type !== 'anthropic') addBearer(headers, secret);
        break;
      default:
        if (type === 'gemini') root += '/openai';
        addBearer(headers, secret);
    }
    const path = dialect.path(upstream);
    const needsStream = quirks.onlyStreams && !upstream.stream && path === '/responses';
    const sent = needsStream ? body.with({ stream: true }) : body;
    return { path: root + withQuery(path, query), headers, body: sent.packets() };
  },
};
