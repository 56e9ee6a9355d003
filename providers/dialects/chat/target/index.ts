import type { TargetDialect } from '../../../../src/core/index.js';
import { withTargetParams } from '../params.js';
import { ChatReader } from './reader.js';
import { fixRequest } from './relay.js';
import { lacks, translate } from './translate.js';
import { redirect, WORKAROUNDS } from './workarounds.js';

/** OpenAI's Chat Completions, and the many APIs modelled on it. */
export const chatTarget: TargetDialect = {
  name: 'chat',
  path: () => '/chat/completions',
  relay: (outbound) => ({ body: fixRequest(outbound.body, outbound) }),
  translation: {
    lacks,
    *write(prompt, outbound) {
      return {
        body: fixRequest(withTargetParams(yield* translate(prompt, outbound), prompt, outbound), outbound),
      };
    },
  },
  reader: (outbound, prompt) => new ChatReader(outbound, prompt),
  workarounds: WORKAROUNDS,
  redirect,
};
