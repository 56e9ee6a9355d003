import type { Effort } from '../../../../src/core/index.js';

/** What a model behind the Messages API takes, as far as its name tells. */
export interface Model {
  /** Any other name is another server's model, or an alias. It gets the plainest form of the API. */
  isClaude: boolean;
  /** The API demands a limit. A caller who set none means the most that the model allows. */
  maxOutput: number;
  thinking: 'adaptive' | 'budget' | 'never';
  /** The values of `thinking.type` that it takes. */
  thinkingTypes: readonly unknown[];
  thinksUnasked: boolean;
  /** A signature holds only while all that came before it stays the same. */
  bindsThoughts: boolean;
  /** From the lowest. Empty if it has no such setting. */
  efforts: readonly Effort[];
  takesForcedTool: boolean;
  takesPrefill: boolean;
  takesSchema: boolean;
  takesSystemTurns: boolean;
  sampling: 'all' | 'temperature-or-top-p' | 'none';
}

const OTHER: Model = {
  isClaude: false,
  maxOutput: 8192,
  thinking: 'budget',
  thinkingTypes: ['enabled', 'disabled'],
  thinksUnasked: true,
  bindsThoughts: false,
  efforts: [],
  takesForcedTool: true,
  takesPrefill: false,
  takesSchema: true,
  takesSystemTurns: false,
  sampling: 'all',
};

/** `claude-3-5-haiku`, `claude-opus-4-1-20250805`, `claude-sonnet-4-20250514`, `claude-haiku-4.5`. */
const VERSION = /claude-(?:[a-z]{1,12}-)?(\d{1,2})(?!\d)(?:[-.](\d)(?!\d))?/;
/** A Claude whose name has no version is taken for a recent one. */
const RECENT = 5;

export function modelOf(name: string): Model {
  if (!name.includes('claude')) return OTHER;
  const [, major = RECENT, minor = 0] = VERSION.exec(name) ?? [];
  const version = Number(`${major}.${minor}`);
  const alwaysThinks = /fable|mythos/.test(name) ? version >= 5.1 : version >= 5.5 && !name.includes('haiku');
  return {
    isClaude: true,
    maxOutput: maxOutputOf(name, version),
    thinking: version >= 4.6 ? 'adaptive' : version >= 3.7 ? 'budget' : 'never',
    thinkingTypes: [
      ...(version >= 3.7 && version <= 4.6 ? ['enabled'] : []),
      ...(version >= 4.6 ? ['adaptive'] : []),
      ...(version >= 5.5 ? ['between_tools'] : []),
      ...(alwaysThinks ? [] : ['disabled']),
    ],
    thinksUnasked: version >= 5,
    bindsThoughts: version >= 5.1,
    efforts: effortsOf(name, version),
    takesForcedTool: !alwaysThinks,
    takesPrefill: version < 4.6,
    takesSchema: version >= 4.5,
    takesSystemTurns: version >= 4.8,
    sampling: version >= 4.7 ? 'none' : version >= 4 ? 'temperature-or-top-p' : 'all',
  };
}

function effortsOf(name: string, version: number): Effort[] {
  if (version >= 4.7) return ['low', 'medium', 'high', 'xhigh', 'max'];
  if (version >= 4.6) return ['low', 'medium', 'high', 'max'];
  return version >= 4.5 && name.includes('opus') ? ['low', 'medium', 'high'] : [];
}

function maxOutputOf(name: string, version: number): number {
  if (version >= 4.6) return 128_000;
  if (version >= 3.7) return version < 4.5 && name.includes('opus') ? 32_000 : 64_000;
  return version >= 3.5 ? 8192 : 4096;
}
