// The catalogue of hosted models that comes with `@pydantic/genai-prices`.
import { createRequire } from 'node:module';
import type { ModelProfile, Provider } from '../core/index.js';

type Catalogue = typeof import('@pydantic/genai-prices');

/** The presets that the catalogue knows by another name. */
const LISTED_AS = new Map(Object.entries({ gemini: 'google', xai: 'x-ai', moonshot: 'moonshotai' }));
const SELF_HOSTED = new Set(['ollama', 'llama.cpp', 'vllm']);

let loaded: Catalogue | undefined;

/** It takes several megabytes, and most proxies never need it, so it is loaded at its first use. */
export function catalogue(): Catalogue {
  loaded ??= createRequire(import.meta.url)('@pydantic/genai-prices') as Catalogue;
  return loaded;
}

export const isSelfHosted = ({ type }: Provider): boolean => SELF_HOSTED.has(type);

/** The provider in the catalogue: the one at that address, or else the one that its `type` names. */
export function sellerOf(provider: Provider): string | undefined {
  if (isSelfHosted(provider)) return undefined;
  const { type, origin, basePath } = provider;
  const { findProvider } = catalogue();
  const byAddress = findProvider({ providerApiUrl: origin + basePath });
  return (byAddress ?? findProvider({ providerId: LISTED_AS.get(type) ?? type }))?.id;
}

/** A reseller's entry often lacks the window, which the model's maker then gives. */
export function listedWindowOf(
  provider: Provider,
  { name, bareName }: Pick<ModelProfile, 'name' | 'bareName'>,
): number | undefined {
  const providerId = sellerOf(provider);
  if (!providerId) return undefined;
  const { calcPrice } = catalogue();
  return (
    calcPrice({}, name, { providerId })?.model.context_window ?? calcPrice({}, bareName)?.model.context_window
  );
}
