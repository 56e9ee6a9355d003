import type { Effort, ModelProfile } from '../../../../src/core/index.js';

/** What a model takes in the Messages API, by its profile. */
export interface Model {
  /** Any other model gets the plainest form of the API. */
  isClaude: boolean;
  /** The API demands a token limit, so a request that has none is given this one. */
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

export function modelOf({ family, version, variant, abilities, outputLimit }: ModelProfile): Model {
  const maxOutput = outputLimit ?? OTHER.maxOutput;
  if (family !== 'claude') return { ...OTHER, maxOutput };
  const alwaysThinks =
    variant === 'fable' || variant === 'mythos' ? version >= 5.1 : version >= 5.5 && variant !== 'haiku';
  return {
    isClaude: true,
    maxOutput,
    thinking: version >= 4.6 ? 'adaptive' : abilities.reasoning ? 'budget' : 'never',
    thinkingTypes: [
      ...(version >= 3.7 && version <= 4.6 ? ['enabled'] : []),
      ...(version >= 4.6 ? ['adaptive'] : []),
      ...(version >= 5.5 ? ['between_tools'] : []),
      ...(alwaysThinks ? [] : ['disabled']),
    ],
    thinksUnasked: version >= 5,
    bindsThoughts: version >= 5.1,
    efforts: effortsOf(variant, version),
    takesForcedTool: !alwaysThinks,
    takesPrefill: version < 4.6,
    takesSchema: abilities.json_schema ?? version >= 4.5,
    takesSystemTurns: version >= 4.8,
    sampling: version >= 4.7 ? 'none' : version >= 4 ? 'temperature-or-top-p' : 'all',
  };
}

function effortsOf(variant: string | undefined, version: number): Effort[] {
  if (version >= 4.7) return ['low', 'medium', 'high', 'xhigh', 'max'];
  if (version >= 4.6) return ['low', 'medium', 'high', 'max'];
  return version >= 4.5 && variant === 'opus' ? ['low', 'medium', 'high'] : [];
}
