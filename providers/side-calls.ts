// Calls that take a dialect's request and give something other than its answer. None is translated.
import {
  type ConversationEndpoint,
  type CountEndpoint,
  estimatePrompt,
  type TargetDialect,
  type UpstreamBody,
  type UpstreamRequest,
} from '../src/core/index.js';
import { countReader } from './dialects/common/counts.js';
import { messagesEndpoint, messagesTarget } from './dialects/messages/index.js';
import { compactedWriter } from './dialects/responses/caller/compaction.js';
import { responsesEndpoint, responsesTarget } from './dialects/responses/index.js';

function sideCall(
  endpoint: ConversationEndpoint,
  target: TargetDialect,
  operation: string,
): ConversationEndpoint & { relay: TargetDialect } {
  return {
    ...endpoint,
    operation,
    relay: { ...target, path: (upstream) => `${target.path(upstream)}/${operation}` },
    read: (head, body) => ({ ...endpoint.read(head, body), stream: false }),
    summary: (body) => ({ ...endpoint.summary(body), isEditable: false }),
    hasEffects: () => true,
  };
}

function counting(
  endpoint: ConversationEndpoint,
  target: TargetDialect,
  operation: string,
  envelope = {},
): CountEndpoint {
  // A relay fills in a limit on the answer where one is required, and a count refuses it.
  const noLimit = Object.fromEntries(endpoint.dialect.limitFields.map((name) => [name, undefined]));
  const relay = (upstream: UpstreamRequest): UpstreamBody => {
    const written = target.relay?.(upstream) as UpstreamBody;
    return { ...written, body: written.body.with(noLimit) };
  };
  return {
    ...sideCall(
      endpoint,
      { ...target, relay, reader: () => countReader(target.name, 'input_tokens') },
      operation,
    ),
    summary: (body) => ({ ...endpoint.summary(body), choices: 0, isEditable: false }),
    kind: 'count',
    billing: 'free',
    estimate: (body, ratio) =>
      JSON.stringify({ ...envelope, input_tokens: Math.ceil(estimatePrompt(endpoint, body) * ratio) }),
  };
}

export const countTokens = counting(messagesEndpoint, messagesTarget, 'count_tokens');
export const inputTokens = counting(responsesEndpoint, responsesTarget, 'input_tokens', {
  object: 'response.input_tokens',
});
export const compact: ConversationEndpoint = {
  ...sideCall(responsesEndpoint, responsesTarget, 'compact'),
  writer: compactedWriter,
};
