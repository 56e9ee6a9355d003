import type { ModelProfile } from '../../../../src/core/index.js';

/** What a model takes in the Gemini API, by its profile. */
export interface Model {
  /** Early Gemma takes no system instruction, tools or JSON mode. */
  isPlain: boolean;
  thinking: 'level' | 'budget' | 'never';
  /** Pro models cannot think less than a little. */
  isPro: boolean;
  takesMinimalLevel: boolean;
  takesMediumLevel: boolean;
  needsSignatures: boolean;
  takesJsonWithTools: boolean;
  takesMediaInResults: boolean;
  takesLinks: boolean;
  takesPenalties: boolean;
}

export function modelOf({ family, version: given, variant }: ModelProfile): Model {
  // Gemma has none of what Gemini gained by version. A name of neither family is taken for the newest Gemini.
  const version = family === 'gemma' ? 0 : family === 'gemini' ? given : Infinity;
  const isPro = variant === 'pro';
  return {
    isPlain: family === 'gemma' && given < 4,
    thinking: version >= 3 ? 'level' : version >= 2.5 ? 'budget' : 'never',
    isPro,
    takesMinimalLevel: !isPro && (version < 3.7 || variant === 'flash-lite'),
    takesMediumLevel: !isPro || version > 3,
    needsSignatures: version >= 3,
    takesJsonWithTools: version >= 3,
    takesMediaInResults: version >= 3,
    takesLinks: version >= 2.5,
    takesPenalties: family === 'gemini' && version < 2.5,
  };
}
