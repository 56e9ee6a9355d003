// A target's `params` in this dialect.
import type { ParamRules } from '../common/params.js';

export const GEMINI_PARAMS: ParamRules = {
  spellings: { safety_settings: { at: ['safetySettings'] }, cached_content: { at: ['cachedContent'] } },
  shares: () => false,
};
