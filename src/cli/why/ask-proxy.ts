import { Client } from 'undici';
import { isObject, parseJson } from '../../core/index.js';
import type { RequestHistory } from '../../features/request-history.js';

const TIMEOUT_MS = 10_000;
const MAX_REPLY_BYTES = 2 ** 24;

/**
 * The request's history, or why the proxy at `address` gave none. With no `id`, it is the latest request that
 * the proxy has in memory, where it keeps only those that met trouble.
 */
export async function askProxy(
  address: string,
  id: string | undefined,
  key: string | undefined,
): Promise<RequestHistory | string> {
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (!url || !/^https?:$/.test(url.protocol))
    return "--url must be a proxy's address, such as http://127.0.0.1:4000.";
  const root = url.pathname.replace(/(?:\/v1|\/status)?\/?$/, '');
  const client = new Client(url.origin, { maxResponseSize: MAX_REPLY_BYTES });
  try {
    const { statusCode, body } = await client.request({
      method: 'GET',
      path: root + (id === undefined ? '/status.json' : `/status/requests/${encodeURIComponent(id)}`),
      headers: key ? { authorization: `Bearer ${key}` } : {},
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    const json = parseJson(await body.text());
    if (statusCode === 200 && isObject(json) && Array.isArray(json.attempts))
      return json as unknown as RequestHistory;
    if (statusCode === 200 && isObject(json) && Array.isArray(json.requests))
      return (
        json.requests[0] ?? `No request has met trouble at ${url.origin}. Only a ledger keeps the others.`
      );
    const said = isObject(json) && isObject(json.error) ? json.error.message : undefined;
    if (typeof said !== 'string')
      return `${url.origin} answered ${statusCode}, and not as Understudy does. Check --url.`;
    return `${url.origin} says: ${said}${statusCode === 401 ? ' Give it with --key, or the config with --config.' : ''}`;
  } catch (error) {
    const { message, code } = error as NodeJS.ErrnoException;
    return `Cannot ask the proxy at ${url.origin}: ${message || code}. Give its address with --url.`;
  } finally {
    await client.destroy();
  }
}
