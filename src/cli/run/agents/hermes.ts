import { readDocument } from '../../../config/document.js';
import { parseEnvFile } from '../../../config/env-file.js';
import { ConfigError } from '../../../config/index.js';
import { valueAt } from '../../../config/tree.js';
import { baseUrlOf } from '../addresses.js';
import type { VendorName } from '../vendors.js';
import { type Launch, readAgentsFile, type Setup, valuesOf } from './agent.js';
import { addressFor, primaryIn, variablesFor } from './sdks.js';

/** Those of Hermes's providers that take their address from a variable. */
const PROVIDERS = new Map<string, { vendor: VendorName; variable: string }>([
  ['openai-api', { vendor: 'openai', variable: 'OPENAI_BASE_URL' }],
  ['openrouter', { vendor: 'openrouter', variable: 'OPENROUTER_BASE_URL' }],
  ['custom', { vendor: 'openai', variable: 'CUSTOM_BASE_URL' }],
]);

export async function setUpHermes({ args, env: real }: Launch): Promise<Setup> {
  const read = (name: string) => readAgentsFile(real, 'HERMES_HOME', '.hermes', name);
  const saved = parseEnvFile(await read('.env')).values;
  const env = { ...real, ...saved };
  const { input } = readDocument(await read('config.yaml'), "Hermes's config.yaml");
  const setting = (...path: string[]) => {
    const value = valueAt(input, ['model', ...path]);
    return typeof value === 'string' && value !== 'auto' ? value.trim() || undefined : undefined;
  };

  const given = valuesOf(args, '--provider').at(-1);
  const usual = env.OPENROUTER_API_KEY && !env.OPENAI_BASE_URL ? 'openrouter' : 'openai-api';
  const configured =
    setting('provider') ?? (setting('base_url') && !env.OPENROUTER_API_KEY ? 'custom' : undefined);
  const name = given ?? configured ?? env.HERMES_INFERENCE_PROVIDER ?? usual;
  const provider = PROVIDERS.get(name);
  if (!provider)
    throw new ConfigError(
      `Hermes's provider "${name}" cannot be pointed at a proxy. Give Hermes --provider with one of: ${[...PROVIDERS.keys()].join(', ')}.`,
    );
  const { vendor, variable } = provider;
  if (variable in saved)
    throw new ConfigError(
      `Hermes's own .env sets ${variable}, which would bypass the proxy. Move it to the environment.`,
    );

  const address = env[variable] || (name === configured ? setting('base_url') : undefined);
  const primary = {
    vendor,
    baseUrl: baseUrlOf(vendor, address),
    lacksKey: name !== 'custom' && primaryIn(env, vendor).lacksKey,
  };
  return {
    primaries: [primary],
    point: (proxy) => ({
      env: {
        ...variablesFor(primary, proxy),
        [variable]: addressFor(vendor, proxy),
        // Hermes takes `--provider` only together with a model.
        HERMES_INFERENCE_MODEL:
          env.HERMES_INFERENCE_MODEL ?? setting('default') ?? setting('model') ?? setting(),
      },
      args: given ? [...args] : ['--provider', name, ...args],
    }),
  };
}
