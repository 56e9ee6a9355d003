// The providers and routes of a run that was given none: the agent's own vendor, and then the fallbacks.
import type { Env } from '../../config/variables.js';
import { baseUrlIn, keyVariableIn } from './addresses.js';
import type { Primary, Setup } from './agents/agent.js';
import type { RunOptions } from './command.js';
import { type ModelClass, VENDORS, type VendorName, vendorNamed } from './vendors.js';

/** A vendor whose key is set. */
interface Account {
  readonly variable: string;
  readonly baseUrl: string | undefined;
  /** The key is in the real environment, where the agent sees it too, and not only in a `.env`. */
  readonly isExported: boolean;
}

/** `layers` are the `.env` files and then the real environment. */
export function defaultRouting(setup: Setup, layers: readonly Env[], { fallback, budget }: RunOptions) {
  const accounts = accountsIn(layers, budget !== undefined);
  // An agent that has no key of its own is served on the one that a `.env` holds.
  const own = setup.primaries.filter(
    ({ vendor, baseUrl, lacksKey }) => !lacksKey || baseUrl || !accounts.has(vendor),
  );
  // A server that the user chose has models of any name, so it gets those that no pattern matches.
  const gateway = own.find(({ baseUrl }) => baseUrl);
  const main = (gateway ?? setup.primaries[0]).vendor;
  const primaryFor = (vendor: VendorName) => own.find((primary) => primary.vendor === vendor);

  function chainOf(vendor: VendorName, pattern: string, modelClass: ModelClass): string[] {
    const primary = primaryFor(vendor);
    const first = [`${primary ? nameOf(primary) : vendor}/${pattern}`];
    // A gateway serves other vendors' models through OpenAI's API, and those requests skip the vendor itself.
    if (gateway?.vendor === 'openai' && !primary?.baseUrl && accounts.get('openai')?.baseUrl)
      first.push(`openai/${pattern}`);
    const standIns = [...accounts].flatMap(([name, account]) => {
      const model = vendorNamed(name)[modelClass];
      if (name !== vendor) return `${name}/${model}`;
      if (!primary || isSameAccount(primary, account)) return [];
      return `${name}/${pattern === '*' && primary.baseUrl ? model : pattern}`;
    });
    const isSameVendor = (target: string) => Number(target.startsWith(`${vendor}/`));
    return [...first, ...(fallback ?? standIns.sort((a, b) => isSameVendor(b) - isSameVendor(a)))];
  }

  const routed = new Set([...own.map(({ vendor }) => vendor), ...(gateway ? [] : accounts.keys())]);
  const patterns = [...routed].flatMap((vendor) =>
    Object.entries(vendorNamed(vendor).names ?? {}).map(([pattern, modelClass]) => [
      pattern,
      chainOf(vendor, pattern, modelClass),
    ]),
  );
  const mainPrimary = primaryFor(main);
  return {
    providers: Object.fromEntries([
      ...own.map((primary) => [nameOf(primary), providerOf(primary)]),
      // A preset that is listed has its mistakes reported once, and not for each route.
      ...(fallback ?? []).map((target) => [target.split('/')[0], null]),
      ...[...accounts].map(([name, { baseUrl, variable }]) => [
        name,
        { base_url: baseUrl, keys: `\${${variable}}` },
      ]),
    ]),
    routes: Object.fromEntries([...patterns, ['*', chainOf(main, '*', 'medium')]]),
    passthrough: main !== 'gemini' && (mainPrimary ? nameOf(mainPrimary) : main),
    // A gateway's own names look like `provider/model`, and must not be sent past it.
    direct: !gateway && main !== 'openrouter',
  };
}

/** A key goes to the address that is set in the same place, so that one meant for a vendor never reaches a gateway. */
function accountsIn(layers: readonly Env[], needsPrice: boolean): Map<VendorName, Account> {
  const env = Object.assign({}, ...layers);
  const accounts = new Map<VendorName, Account>();
  for (const name of Object.keys(VENDORS) as VendorName[]) {
    if (needsPrice && vendorNamed(name).isUnpriced) continue;
    const variable = keyVariableIn(env, name);
    const layer = variable && layers.findLast((each) => each[variable]);
    if (layer)
      accounts.set(name, { variable, baseUrl: baseUrlIn(layer, name), isExported: layer === layers.at(-1) });
  }
  return accounts;
}

const isSameAccount = ({ preset, baseUrl }: Primary, account: Account) =>
  !preset && account.isExported && account.baseUrl === baseUrl;

/** The vendor's own name is left for its key, which is what `--fallback` means by it. */
const nameOf = ({ preset, vendor }: Primary) => preset ?? `own-${vendor}`;

const providerOf = ({ preset, vendor, baseUrl, isKeyless, headers }: Primary) => ({
  type: preset ?? vendor,
  base_url: baseUrl,
  auth: isKeyless ? undefined : 'caller',
  forward_headers: headers,
});
