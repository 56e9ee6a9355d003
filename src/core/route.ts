import type { Guard } from './guard.js';
import type { JsonObject } from './json/value.js';
import type { Capability, ModelProfile } from './model.js';
import type { ParsedParams } from './params.js';
import type { DialectName } from './prompt.js';
import type { Provider } from './provider.js';
import type { RouteSettings, TargetSettings } from './settings.js';

/** Dollars per million tokens. */
export interface Price {
  readonly input: number;
  readonly cachedInput: number;
  readonly output: number;
}

export interface TargetOptions extends TargetSettings {
  /** Its position in `targets`. The members of a weighted group share one. */
  readonly priority: number;
  readonly weight: number;
  /** What it can be asked in, the preferred first. */
  readonly dialects: readonly DialectName[];
  /** Fields to set; `null` drops one. */
  readonly params?: JsonObject;
  /** Fields to set where the caller set none. */
  readonly defaultParams?: JsonObject;
  readonly systemPrompt?: string;
  /** The model behind a name that does not tell, such as that of an Azure deployment. */
  readonly baseModel?: string;
  readonly maxOutputTokens?: number;
  readonly contextWindow?: number;
  /** One that is not listed is assumed. */
  readonly capabilities?: Readonly<Partial<Record<Capability, boolean>>>;
  readonly price?: Price;
  /** The config has taken it, or its provider, out for maintenance. */
  readonly isDisabled?: boolean;
  /** An embedding model whose vectors this one's can be mixed with. */
  readonly equivalentTo?: string;
  readonly requiresFinishReason: boolean;
  /** The caller's headers that go upstream besides the standard ones, in lower case. */
  readonly forwardHeaders: readonly string[];
}

export interface Target extends TargetOptions {
  readonly provider: Provider;
  /** `*` until the caller's name is known, wherever the config's name for it holds a `*`. */
  readonly model: string;
  /** `provider/model`, or the like of `provider/claude-*`. */
  readonly id: string;
  /** Names this target on this route: what a breaker belongs to. */
  readonly breakerKey: string;
  readonly profile: ModelProfile;
  /** Undefined if it has neither `params` nor `defaultParams`. */
  readonly parsedParams: ParsedParams | undefined;
  /** The model as metrics name it: `other` where the name came from a caller. */
  readonly label: string;
}

export interface Route extends RouteSettings {
  /** From the config, so safe as a label. Calls to `provider/model` share the name `direct`. */
  readonly name: string;
  readonly targets: readonly Target[];
  /** They check each request, in this order. Absent if there are none. */
  readonly guards?: readonly Guard[];
}
