import type { TargetDialect } from '../../../../src/core/index.js';
import { pathSegment } from '../../common/names.js';
import { translatingParams } from '../../common/params.js';
import { plain } from './plain.js';
import { GeminiReader } from './reader.js';
import { lacks, write } from './translate.js';
import { workarounds } from './workarounds.js';

/** Google's Gemini API. No caller speaks it, so every request is a translation. */
export const geminiTarget: TargetDialect = {
  name: 'gemini',
  path({ target, stream }) {
    const model = pathSegment(target.model.replace(/^models\//, ''));
    return `/models/${model}:${stream ? 'streamGenerateContent?alt=sse' : 'generateContent'}`;
  },
  translation: { lacks, write: translatingParams('gemini', write) },
  reader: ({ id }, prompt) => new GeminiReader(id, prompt?.options.parallelTools ?? true),
  workarounds,
  plain,
};
