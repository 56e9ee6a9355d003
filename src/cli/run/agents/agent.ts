import { join } from 'node:path';
import { readText } from '../../../config/files.js';
import type { ConfigInput } from '../../../config/index.js';
import type { Env } from '../../../config/variables.js';
import type { VendorName } from '../vendors.js';

/** The command as the user gave it. `env` is the real environment, without any `.env`. */
export interface Launch {
  readonly command: string;
  readonly args: readonly string[];
  readonly env: Env;
}

/** Where an agent would go with no proxy. */
export interface Primary {
  readonly vendor: VendorName;
  /** The preset of the vendor's plan, if the agent is signed in to one that has its own. */
  readonly preset?: string;
  /** The address that the user has given the agent, if it is not the vendor's. */
  readonly baseUrl?: string;
  /** The agent has no credential that can be seen from here. */
  readonly lacksKey?: boolean;
  /** The server at `baseUrl` is called with no credential. */
  readonly isKeyless?: boolean;
  /** The names of the headers that the user has told the agent to add. */
  readonly headers?: readonly string[];
}

/** The running proxy. Other users can read a command line, so its secret must stay out of the arguments. */
export interface ProxyAddress {
  /** It has the secret in its path. */
  readonly url: string;
  /** A request to this needs `key` in a header. */
  readonly origin: string;
  /** The secret. It also serves as an API key for an agent that must have one, since it never goes upstream. */
  readonly key: string;
  /** Whether a provider is to be sent the agent's own credential for this vendor. */
  wantsCredential(vendor: VendorName): boolean;
}

export interface Setup {
  /** The first takes the models whose names do not tell their vendor. */
  readonly primaries: readonly [Primary, ...Primary[]];
  /** The variables to add, and the whole list of arguments if that changes. */
  point(proxy: ProxyAddress): { env: Env; args?: string[] };
}

export interface Agent {
  readonly name: string;
  /** Matches an argument with which it works on its own, with no one watching. */
  readonly unattended?: RegExp;
  /** Route settings that it needs. */
  readonly defaults?: ConfigInput['defaults'];
  setUp(launch: Launch): Setup | Promise<Setup>;
}

/** The text of a file in the agent's folder, which `variable` may have moved from the home folder. */
export async function readAgentsFile(
  env: Env,
  variable: string,
  folder: string,
  name: string,
): Promise<string> {
  const home = env.HOME ?? env.USERPROFILE;
  const parent = env[variable] || (home && join(home, folder));
  return (parent && (await readText(join(parent, name)))) || '';
}

/** The values that the arguments give an option, as `--name value` or as `--name=value`. */
export function valuesOf(args: readonly string[], ...names: string[]): string[] {
  return args.flatMap((arg, at) => {
    if (names.includes(arg)) return args[at + 1] ?? [];
    return names.some((name) => arg.startsWith(`${name}=`)) ? arg.slice(arg.indexOf('=') + 1) : [];
  });
}
