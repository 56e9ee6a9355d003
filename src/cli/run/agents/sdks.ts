// The agents that take their addresses from variables, as the vendors' SDKs do.
import { ConfigError } from '../../../config/index.js';
import type { Env } from '../../../config/variables.js';
import { baseUrlIn, baseUrlOf, keyVariableIn } from '../addresses.js';
import { VENDORS, type VendorName, vendorNamed } from '../vendors.js';
import { type Launch, type Primary, type ProxyAddress, type Setup, valuesOf } from './agent.js';

export const primaryIn = (env: Env, vendor: VendorName): Primary => ({
  vendor,
  baseUrl: baseUrlIn(env, vendor),
  lacksKey: !keyVariableIn(env, vendor) && !(vendor === 'anthropic' && env.ANTHROPIC_AUTH_TOKEN),
});

/** The proxy's address as the vendor's SDKs take it. Some add the API's version themselves. */
export const addressFor = (vendor: VendorName, { url }: ProxyAddress): string =>
  vendorNamed(vendor).sdkPath ? url : `${url}/v1`;

/** An SDK does not start without a key, so where the proxy has the real one, the SDK is given a stand-in. */
export function variablesFor({ vendor, lacksKey }: Primary, proxy: ProxyAddress): Env {
  const { urlVariables = [] } = vendorNamed(vendor);
  return {
    ...Object.fromEntries(urlVariables.map((name) => [name, addressFor(vendor, proxy)])),
    ...(lacksKey && !proxy.wantsCredential(vendor) && { [`${vendor.toUpperCase()}_API_KEY`]: proxy.key }),
  };
}

export function sdksOf(first: VendorName, ...others: VendorName[]) {
  return ({ env }: Launch): Setup => {
    const primaries = [primaryIn(env, first), ...others.map((vendor) => primaryIn(env, vendor))] as const;
    return {
      primaries,
      point: (proxy) => ({ env: Object.assign({}, ...primaries.map((each) => variablesFor(each, proxy))) }),
    };
  };
}

/** Qwen Code reads OpenAI's variables only when it is told to. */
export function setUpQwenCode(launch: Launch): Setup {
  const { args } = launch;
  const { primaries, point } = sdksOf('openai')(launch);
  const flags = valuesOf(args, '--auth-type').length > 0 ? [] : ['--auth-type', 'openai'];
  return { primaries, point: (proxy) => ({ ...point(proxy), args: [...flags, ...args] }) };
}

/** Copilot's own login cannot go through a proxy, so it is run on a provider's key. */
export function setUpCopilot({ env }: Launch): Setup {
  const vendor = env.COPILOT_PROVIDER_TYPE || 'openai';
  if (vendor !== 'openai' && vendor !== 'anthropic')
    throw new ConfigError(
      'COPILOT_PROVIDER_TYPE must be openai or anthropic. Put other providers in a config.',
    );
  const address = env.COPILOT_PROVIDER_BASE_URL;
  const key = env.COPILOT_PROVIDER_API_KEY || (address ? undefined : env[keyVariableIn(env, vendor) ?? '']);
  const baseUrl = address ? baseUrlOf(vendor, address) : baseUrlIn(env, vendor);
  const lacksKey = !key && !env.COPILOT_PROVIDER_BEARER_TOKEN;
  return {
    primaries: [{ vendor, baseUrl, lacksKey, isKeyless: lacksKey && baseUrl !== undefined }],
    point: (proxy) => ({
      env: {
        COPILOT_PROVIDER_TYPE: vendor,
        COPILOT_PROVIDER_BASE_URL: addressFor(vendor, proxy),
        COPILOT_PROVIDER_API_KEY: key,
        COPILOT_MODEL: env.COPILOT_MODEL || VENDORS[vendor].medium,
      },
    }),
  };
}

/** Google forbids other programs to carry Gemini CLI's login. */
export function setUpGeminiCli(launch: Launch): Setup {
  const { primaries, point } = sdksOf('gemini')(launch);
  return {
    primaries,
    point(proxy) {
      if (!primaries[0].lacksKey || !proxy.wantsCredential('gemini')) return point(proxy);
      throw new ConfigError('Gemini CLI can go through a proxy only on an API key. Set GEMINI_API_KEY.');
    },
  };
}
