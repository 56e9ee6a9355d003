import type { TargetDialect } from '../../../../src/core/index.js';
import { withTargetParams } from '../params.js';
import { plain } from './plain.js';
import { ChatReader } from './reader.js';
import { fixRequest } from './relay.js';
import { lacks, translate } from './translate.js';
import { redirect, WORKAROUNDS } from './workarounds.js';

/** OpenAI's Chat Completions, and the many APIs modelled on it. */
export const chatTarget: TargetDialect = {
  name: 'chat',
  path: () => '/chat/completions',
  relay: (upstream) => ({ body: fixRequest(upstream.body, upstream) }),
  translation: {
    lacks,
    *write(prompt, upstream) {
      return {
        body: fixRequest(withTargetParams(yield* translate(prompt, upstream), prompt, upstream), upstream),
      };
    },
  },
  reader: (upstream, prompt) => new ChatReader(upstream, prompt),
  workarounds: WORKAROUNDS,
  plain,
  redirect,
};
