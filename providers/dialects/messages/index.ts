// Anthropic's Messages API.
import type { TargetDialect } from '../../../src/core/index.js';
import { MessagesReader } from './reader.js';
import { lacks, write } from './request.js';
import { workarounds } from './workarounds.js';

export const messagesTarget: TargetDialect = {
  name: 'messages',
  path: () => '/messages',
  translation: { lacks, write },
  reader: ({ id }, prompt) => new MessagesReader(id, prompt),
  workarounds,
};
