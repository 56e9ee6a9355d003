import type { EndpointName } from './dialect.js';
import { lessonOf } from './lessons.js';
import type { PolicyContext } from './policy.js';
import type { Target } from './route.js';

export const CAPABILITIES = ['tools', 'vision', 'json_schema'] as const;
export type Capability = (typeof CAPABILITIES)[number];

/** The families that have rules of their own. `gpt` is OpenAI's hosted models, the o-series included. */
export type Family = 'claude' | 'gpt' | 'gemini' | 'gemma' | 'kimi' | 'other';

/** What is known of the model behind a target. Rules about models read this, and never the target's `model`. */
export interface ModelProfile {
  /** The target's `base_model`, or else its `model`. */
  readonly name: string;
  /** That name in lower case, without what a host adds: `claude-opus-5` for `us.anthropic.claude-opus-5-v1:0`. */
  readonly bareName: string;
  readonly family: Family;
  /** Such as 4.5. A name that gives none has a recent version of its family, or 0 if the family has no versions. */
  readonly version: number;
  /** The line within the family, such as `opus`, `flash-lite` or `mini`. */
  readonly variant: string | undefined;
  /** The endpoints that a model with this name usually serves. Empty for a model that holds conversations. */
  readonly endpoints: readonly EndpointName[];
  /** The config's `capabilities`, and whether the model reasons. An ability that is absent is not known. */
  readonly abilities: Readonly<Partial<Record<Capability | 'reasoning', boolean>>>;
  /** The config's `context_window`. `knownWindow` adds what the provider has said. */
  readonly window: number | undefined;
  /** The most tokens in one answer: the config's limit, or else the family's. */
  readonly outputLimit: number | undefined;
  /**
   * The context window in the catalogue. A long-context beta or a local server may take more, so this can explain a
   * provider's refusal, and must never cause one. The first use loads the catalogue: keep it off the usual path.
   */
  listedWindow(): number | undefined;
}

/** The window that the config gives, or that the provider has named in an error. Where both have, the smaller holds. */
export function knownWindow(context: PolicyContext, target: Target): number | undefined {
  const { window } = target.profile;
  const learned = lessonOf(context, target, 'window');
  return learned === undefined ? window : Math.min(learned, window ?? learned);
}

/** The catalogue's window, if it explains why a prompt of this many tokens was refused as too long. */
export function listedWindowBelow({ profile }: Target, tokens: number): number | undefined {
  const window = profile.listedWindow();
  return window !== undefined && window < tokens ? window : undefined;
}
