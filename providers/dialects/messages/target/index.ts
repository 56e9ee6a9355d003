// Anthropic's Messages API.

import type { TargetDialect } from '../../../../src/core/index.js';
import { translatingParams } from '../../common/params.js';
import { fitParams } from '../params.js';
import { plain } from './plain.js';
import { MessagesReader } from './reader.js';
import { lacksInRelay, relay } from './relay.js';
import { lacks, write } from './translate.js';
import { workarounds } from './workarounds.js';

export const messagesTarget: TargetDialect = {
  name: 'messages',
  path: () => '/messages',
  // The workspace and the organisation go with the key, which is not the caller's.
  protocolHeaders: /^(?:anthropic-(?!workspace|organization|api-key)|x-claude-code-|x-app$)/,
  relay: (upstream) =>
    relay(upstream.target.parsedParams ? { ...upstream, body: fitParams(upstream) } : upstream),
  lacksInRelay,
  translation: { lacks, write: translatingParams('messages', write) },
  reader: ({ id, body }, prompt) => new MessagesReader(id, prompt, !prompt && body.has('thread')),
  workarounds,
  plain,
};
