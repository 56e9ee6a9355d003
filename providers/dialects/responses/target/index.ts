import type { TargetDialect } from '../../../../src/core/index.js';
import { translatingParams } from '../../common/params.js';
import { fitParams } from '../params.js';
import { EFFORT_WORKAROUNDS } from './effort-workarounds.js';
import { plain } from './plain.js';
import { ResponsesReader } from './reader.js';
import { fixHistory, requireStored } from './relay.js';
import { lacks, write } from './translate.js';
import { workarounds } from './workarounds.js';

const CHAT_ONLY = /not supported (?:with|in|by) the responses api|only supported in v1\/chat\/completions/i;

export const responsesTarget: TargetDialect = {
  name: 'responses',
  path: () => '/responses',
  protocolHeaders:
    /^(?:openai-beta|originator|session[-_]id|thread-id|x-client-request-id|x-(?:codex|openai)-.+)$/,
  relay(upstream) {
    const { model, profile } = upstream.target;
    requireStored(upstream);
    return { body: fixHistory(fitParams(upstream), profile).with({ model }) };
  },
  translation: { lacks, write: translatingParams('responses', write) },
  reader: ({ key, body }, prompt) =>
    new ResponsesReader(prompt && key.fingerprint, !prompt && body.get('store') !== false),
  workarounds: [...EFFORT_WORKAROUNDS, ...workarounds],
  plain,
  redirect: ({ message }) => (CHAT_ONLY.test(message) ? 'chat' : undefined),
};
