// Anthropic's Messages API.

import type { TargetDialect } from '../../../../src/core/index.js';
import { takingParams } from '../../common/with-params.js';
import { ownParams } from '../params.js';
import { MessagesReader } from './reader.js';
import { relay } from './relay.js';
import { lacks, write } from './translate.js';
import { workarounds } from './workarounds.js';

export const messagesTarget: TargetDialect = takingParams(ownParams, {
  name: 'messages',
  path: () => '/messages',
  // The workspace and the organisation go with the key, which is not the caller's.
  protocolHeaders: /^(?:anthropic-(?!workspace|organization|api-key)|x-claude-code-|x-app$)/,
  relay,
  translation: { lacks, write },
  reader: ({ id }, prompt) => new MessagesReader(id, prompt),
  workarounds,
});
