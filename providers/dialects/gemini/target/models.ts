/** What a model behind the Gemini API takes, as far as its name tells. */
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

/** An alias such as `gemini-flash-latest` is taken for a recent model. */
const RECENT = 3.8;

export function modelOf(name: string): Model {
  const [, family = 'gemini', number = RECENT] = /(gemini|gemma)-(\d{1,2}(?:\.\d)?)(?!\d)/.exec(name) ?? [];
  const version = family === 'gemini' ? Number(number) : 0;
  const isPro = name.includes('-pro');
  return {
    isPlain: family === 'gemma' && Number(number) < 4,
    thinking: version >= 3 ? 'level' : version >= 2.5 ? 'budget' : 'never',
    isPro,
    takesMinimalLevel: !isPro && (version < 3.7 || name.includes('-lite')),
    takesMediumLevel: !isPro || version > 3,
    needsSignatures: version >= 3,
    takesJsonWithTools: version >= 3,
    takesMediaInResults: version >= 3,
    takesLinks: version >= 2.5,
    takesPenalties: family === 'gemini' && version < 2.5,
  };
}
