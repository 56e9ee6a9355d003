// What the environment says about reaching the network.
import { readFileSync } from 'node:fs';
import { rootCertificates } from 'node:tls';
import { ConfigError } from '../config/problems.js';

export type Environment = Readonly<Record<string, string | undefined>>;

/** Throws `ConfigError` for an address that no request could go through. */
export function proxiesIn(env: Environment): { httpProxy: string; httpsProxy: string; noProxy: string } {
  const variable = (name: string) => (env[name] ?? env[name.toUpperCase()] ?? '').trim();
  const proxy = (name: string) => {
    const written = variable(name);
    if (!written) return '';
    // As for curl, the scheme may be left out.
    const url = written.includes('://') ? written : `http://${written}`;
    if (/^(?:https?|socks5?):/i.test(url) && URL.canParse(url)) return url;
    throw new ConfigError(
      `${name.toUpperCase()} is not an http, https or socks5 address. Write it as in "http://host:3128".`,
    );
  };
  return { httpProxy: proxy('http_proxy'), httpsProxy: proxy('https_proxy'), noProxy: variable('no_proxy') };
}

/** What Node trusts when it is given no `ca`. */
export function usualRoots({ NODE_EXTRA_CA_CERTS: extra }: Environment): readonly string[] {
  try {
    return extra ? [...rootCertificates, readFileSync(extra, 'utf8')] : rootCertificates;
  } catch {
    // Node too goes on without the file, after a warning at its start.
    return rootCertificates;
  }
}
