import type { Config, Provider } from '../core/index.js';
import { quote, type Report, suggest } from './problems.js';
import type { ConfigSpec } from './schema/index.js';

/**
 * These types of provider have their own APIs for files and batches, which neither OpenAI's clients nor
 * Anthropic's speak.
 */
const UNABLE = ['gemini', 'bedrock', 'vertex'];

/** Finds the provider for files, batches and the other requests that belong to one account. */
export function resolvePassthrough(
  { passthrough: name, clients }: ConfigSpec,
  { providers, routes }: Pick<Config, 'providers' | 'routes'>,
  report: Report,
): Provider | undefined {
  if (!name) {
    const takesDefault = name === undefined && Object.keys(clients ?? {}).length === 0;
    const provider = takesDefault ? routes.get('*')?.targets[0]?.provider : undefined;
    return provider && !UNABLE.includes(provider.type) ? provider : undefined;
  }
  const provider = providers.get(name);
  if (!provider) {
    const names = [...providers.keys()];
    const fix = names.length > 0 ? suggest(name, names) : 'Add it under `providers`.';
    report(['passthrough'], `no provider is named ${quote(name)}. ${fix}`);
  } else if (UNABLE.includes(provider.type)) {
    report(
      ['passthrough'],
      `a provider of type ${provider.type} cannot take files, batches and the like. Name another.`,
    );
  }
  return provider;
}
