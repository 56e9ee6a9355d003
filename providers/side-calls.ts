// Calls that take a dialect's request and give something other than its answer. None is translated.
import {
  type AnswerEvent,
  type ConversationEndpoint,
  type CountEndpoint,
  estimatedUsage,
  estimatePrompt,
  isObject,
  type TargetDialect,
  type UpstreamBody,
  type UpstreamRequest,
} from '../src/core/index.js';
import { failed, REPORTED } from './dialects/common/part-events.js';
import { messagesEndpoint, messagesTarget } from './dialects/messages/index.js';
import { compactedWriter } from './dialects/responses/caller/compaction.js';
import { responsesEndpoint, responsesTarget } from './dialects/responses/index.js';

const FREE: AnswerEvent = { kind: 'usage', usage: { ...estimatedUsage(0, 0), estimated: false } };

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
  const read = (json: unknown): AnswerEvent[] => {
    if (!isObject(json) || json.error) return [REPORTED];
    if (!Number.isInteger(json.input_tokens)) return [failed('The reply holds no count.')];
    return [
      { kind: 'extra', native: { dialect: target.name, value: json }, isOutput: true },
      FREE,
      { kind: 'finish', reason: 'stop' },
    ];
  };
  // A relay fills in a limit on the answer where one is required, and a count refuses it.
  const noLimit = Object.fromEntries(endpoint.dialect.limitFields.map((name) => [name, undefined]));
  const relay = (upstream: UpstreamRequest): UpstreamBody => {
    const written = target.relay?.(upstream) as UpstreamBody;
    return { ...written, body: written.body.with(noLimit) };
  };
  return {
    ...sideCall(endpoint, { ...target, relay, reader: () => ({ event: read, whole: read }) }, operation),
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
