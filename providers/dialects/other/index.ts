import { Form } from '../../../src/core/form.js';
import type { Body, RelayEndpoint, TargetDialect } from '../../../src/core/index.js';
import { askedIn, keyInHeaders } from '../common/asked.js';
import { openAiErrorReply } from '../common/errors.js';
import { BYTES_WRITER, EVENTS_WRITER } from '../common/relay-writers.js';
import { OTHER_CALLS, type OtherCall, type OtherName } from './calls.js';
import { readerFor } from './reader.js';

function targetOf(call: OtherCall): TargetDialect {
  return {
    name: call.name,
    path: () => call.path,
    relay({ body: given, target: { model } }) {
      // The provider's own default may differ from ours, and is what the caller would have had.
      const body = !given.has('model') && model === call.defaultModel ? given : given.with({ model });
      const form = Form.in(body);
      return { body, raw: form && { type: form.type, body: form.packets(body) } };
    },
    reader: ({ body }) => readerFor(call, body),
    workarounds: [],
  };
}

function endpointOf(call: OtherCall): RelayEndpoint {
  const { name, billing = 'tokens', takesForm = false, needsSameModel = false } = call;
  const replyFormat = (body: Body) => call.format?.(body) ?? 'json';
  return {
    kind: 'relay',
    name,
    billing,
    takesForm,
    needsSameModel,
    relay: targetOf(call),
    replyFormat,
    writer: ({ body }) => (replyFormat(body) === 'bytes' ? BYTES_WRITER : EVENTS_WRITER),
    key: keyInHeaders,
    // The provider knows its own fields best, so none is checked here.
    read(head, body) {
      const asked = askedIn(head, body);
      const format = replyFormat(body);
      return {
        ...asked,
        model: asked.model ?? call.defaultModel,
        stream: format === 'events' || format === 'bytes',
      };
    },
    summary(body) {
      const limit = body.get('max_tokens');
      return {
        maxTokens: typeof limit === 'number' ? limit : undefined,
        choices: call.name === 'completions' ? (call.answers?.(body) ?? 1) : 0,
        hasTools: false,
        isEditable: false,
      };
    },
    hasEffects: () => true,
    error: openAiErrorReply,
  };
}

/** By their paths. */
export const OTHER_ENDPOINTS = new Map(OTHER_CALLS.map((call) => [call.path, endpointOf(call)]));

export const OTHER_TARGETS = Object.fromEntries(
  [...OTHER_ENDPOINTS.values()].map(({ name, relay }) => [name, relay]),
) as Record<OtherName, TargetDialect>;
