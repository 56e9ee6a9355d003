import type { Reason } from '../../src/core/index.js';

/** The reason for each error code of Node, OpenSSL and undici. */
const NETWORK_RULES: readonly [RegExp, Reason][] = [
  [/TIMEOUT|TIMEDOUT/, 'timeout'],
  // A damaged or truncated TLS record says nothing against the certificate, so a retry may succeed.
  [/BAD_RECORD_MAC|UNEXPECTED_EOF/, 'connection'],
  [
    /CERT|^ERR_(TLS|SSL|OSSL)_|^UNABLE_TO_|CRL|^INVALID_(CA|PURPOSE)$|^(HOSTNAME_MISMATCH|PATH_LENGTH_EXCEEDED|EPROTO)$/,
    'tls',
  ],
];

export function networkReason(code: string): Reason {
  return NETWORK_RULES.find(([pattern]) => pattern.test(code))?.[1] ?? 'connection';
}

const UNREACHABLE =
  /^(?:ECONNREFUSED|ENOTFOUND|EAI_AGAIN|EAI_FAIL|E(?:NET|HOST)(?:UNREACH|DOWN)|EADDRNOTAVAIL|UND_ERR_CONNECT_TIMEOUT)$/;

/** Whether the code says that no connection was made, as when the machine is offline. */
export const isUnreachable = (code: string): boolean => UNREACHABLE.test(code);
