// What the environment says of a vendor: its key, and any other address that its SDKs were given.
import { keyVariableOf, presetOf } from '../../config/providers.js';
import { baseUrl } from '../../config/values.js';
import type { Env } from '../../config/variables.js';
import type { Preset } from '../../core/index.js';
import { type VendorName, vendorNamed } from './vendors.js';

const presetFor = (vendor: VendorName) => presetOf(vendor) as Preset;

/** The name of the variable that holds the vendor's key, if one does. */
export const keyVariableIn = (env: Env, vendor: VendorName) => keyVariableOf(presetFor(vendor), env);

/** Turns an address as an SDK takes it into a `base_url`. The vendor's usual address gives undefined. */
export function baseUrlOf(vendor: VendorName, written: string | undefined): string | undefined {
  const address = written?.trim().replace(/\/+$/, '');
  if (!address) return undefined;
  const { sdkPath = '' } = vendorNamed(vendor);
  const url = address.endsWith(sdkPath) ? address : address + sdkPath;
  const { data } = baseUrl.safeParse(url);
  return data && data.origin + data.basePath === presetFor(vendor).baseUrl ? undefined : url;
}

export function baseUrlIn(env: Env, vendor: VendorName): string | undefined {
  const { urlVariables = [] } = vendorNamed(vendor);
  return baseUrlOf(vendor, urlVariables.map((name) => env[name]).find(Boolean));
}
