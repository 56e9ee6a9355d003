import type { Target, TargetDialect } from '../../../../src/core/index.js';
import { pathSegment } from '../../common/names.js';
import { translatingParams } from '../../common/params.js';
import { plain } from './plain.js';
import { GeminiReader } from './reader.js';
import { relay } from './relay.js';
import { lacks, write } from './translate.js';
import { workarounds } from './workarounds.js';

export const modelName = ({ model }: Target): string => model.replace(/^models\//, '');

export const modelPath = (model: string): string => `/models/${pathSegment(model)}`;

export const methodPath = (model: string, stream: boolean): string =>
  `${modelPath(model)}:${stream ? 'streamGenerateContent?alt=sse' : 'generateContent'}`;

/** Google's Gemini API. */
export const geminiTarget: TargetDialect = {
  name: 'gemini',
  path: ({ target, stream }) => methodPath(modelName(target), stream),
  relay,
  translation: { lacks, write: translatingParams('gemini', write) },
  reader: ({ id }, prompt) => new GeminiReader(id, prompt),
  workarounds,
  plain,
};
