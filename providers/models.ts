// The one table of model names. Everything else reads the `ModelProfile` that is made from it.
import type { EndpointName, Family, ModelProfile } from '../src/core/index.js';

/** The part of a profile that a name alone can tell. */
export type NamedModel = Omit<ModelProfile, 'window' | 'listedWindow'>;

interface FamilyRow {
  readonly family: Family;
  /** Tested on the whole name, in lower case. */
  readonly names: RegExp;
  /** Captures the major and the minor version. Rules compare versions, so a newer model gets the newest rules. */
  readonly version?: RegExp;
  /** The version of a name that gives none, such as `gemini-flash-latest`. */
  readonly recent?: number;
  readonly variants?: RegExp;
  reasons?(version: number, bareName: string): boolean;
  outputLimit?(version: number, variant: string | undefined): number | undefined;
}

/** The first row that matches wins. */
const FAMILIES: readonly FamilyRow[] = [
  // An open model is often named after the one that it was trained to imitate.
  { family: 'other', names: /(?:^|\/)(?:qwen|llama)[^/]*$|-distill/ },
  {
    family: 'claude',
    // A Bedrock application inference profile does not name its model, which is most often Claude.
    names: /claude|:application-inference-profile\//,
    version: /claude-(?:[a-z]{1,12}-)?(\d{1,2})(?!\d)(?:[-.](\d{1,2})(?![\dk]))?/,
    // The versions after 5 refuse a forced tool, and a guess must not make a request skip the target.
    recent: 5,
    variants: /opus|sonnet|haiku|fable|mythos/,
    reasons: (version) => version >= 3.7,
    outputLimit(version, variant) {
      if (version >= 4.6) return 128_000;
      if (version >= 3.7) return version < 4.5 && variant === 'opus' ? 32_000 : 64_000;
      return version >= 3.5 ? 8192 : 4096;
    },
  },
  {
    family: 'gpt',
    names: /(?:^(?:[a-z-]+\.)*|\/)(?:ft:)?(?:o\d(?![a-z\d])|gpt-\d|codex(?![a-z\d])|chatgpt-)[^/]*$/,
    // Azure spells 3.5 as 35.
    version: /gpt-(3(?=5)|\d{1,2})(?:(?:\.|(?<=3))(\d{1,2}))?/,
    variants: /\b(?:mini|nano|pro|codex)\b/,
    reasons: (version, bareName) => version >= 5 || /^(?:ft:)?(?:o\d|codex)/.test(bareName),
    outputLimit(version, variant) {
      if (version === 4.1) return 32_768;
      return version >= 5 && version < 6 && variant !== 'pro' ? 128_000 : undefined;
    },
  },
  { family: 'gemma', names: /gemma/, version: /gemma-?(\d)(?!\d)/, recent: 4 },
  {
    family: 'gemini',
    names: /gemini/,
    version: /gemini-(\d{1,2})(?!\d)(?:\.(\d{1,2}))?/,
    recent: 3.8,
    variants: /\b(?:pro|flash-lite|flash)\b/,
    reasons: (version) => version >= 2.5,
    outputLimit: (version) => (version >= 2.5 && version < 4 ? 65_536 : undefined),
  },
  { family: 'kimi', names: /kimi/ },
];

/** The models that hold no conversation. */
const ENDPOINTS_BY_NAME: readonly (readonly [RegExp, ...EndpointName[]])[] = [
  [/rank/, 'rerank'],
  [/embed|(?:^|[/_-])(?:bge|e5|gte|minilm|voyage)(?:$|[:_-])/, 'embeddings'],
  [/moderation/, 'moderations'],
  [/whisper|transcribe/, 'transcriptions', 'translations'],
  [/tts|speech/, 'speech'],
  [/voxtral/, 'transcriptions', 'translations'],
  [/image|dall-e|flux|diffusion/, 'images'],
  [/^(?:gpt-3\.?5-turbo-instruct|davinci|babbage)/, 'completions'],
];

/** A name may come from a caller, and no real one is longer. */
const MAX_NAME = 256;
/** `vendor/`, an ARN's path, and Bedrock's `us.anthropic.` or `openai.`. */
const HOST_PREFIX = /^(?:.*\/)?(?:[a-z-]+\.)*(?=[a-z])/;
/** Bedrock's `-v1:0`, and Vertex's `@20250929`. */
const HOST_SUFFIX = /(?:-v\d+:\d+(?::\w+)?|(?<=^claude.*)-v\d+|@.*)$/;

export function modelNamed(name: string): NamedModel {
  const lower = name.slice(0, MAX_NAME).toLowerCase();
  const bareName = lower.replace(HOST_PREFIX, '').replace(HOST_SUFFIX, '');
  const row = FAMILIES.find(({ names }) => names.test(lower));
  const [, major, minor = 0] = row?.version?.exec(lower) ?? [];
  // Version 4.10 must not sort below 4.9.
  const version = major ? Number(`${major}.${Math.min(Number(minor), 9)}`) : (row?.recent ?? 0);
  const variant = row?.variants?.exec(bareName)?.[0];
  const [, ...endpoints] = ENDPOINTS_BY_NAME.find(([names]) => names.test(lower)) ?? [];
  return {
    name,
    bareName,
    family: row?.family ?? 'other',
    version,
    variant,
    endpoints,
    abilities: { reasoning: row?.reasons?.(version, bareName) },
    outputLimit: row?.outputLimit?.(version, variant),
  };
}
