// A status bar runs `understudy status` every few seconds, so this file imports nothing heavy.
import type { IncomingMessage } from 'node:http';
import { ConfigError } from '../config/problems.js';
import { printable } from '../core/printable.js';

const DEFAULT_URL = 'http://127.0.0.1:4000';
const MAX_REPLY_BYTES = 2 ** 24;

export interface Asking {
  url?: string;
  key?: string;
  /** The config whose `admin_key` is sent, if the proxy wants one and `key` is not given. */
  config?: string;
  timeoutMs?: number;
}

/**
 * Reads one of a running proxy's status paths. It throws a `ConfigError` that says what to do if the proxy cannot
 * be reached, refuses, or sends JSON that has no list named `field`.
 */
export async function askProxy<Reply>(
  path: string,
  field: keyof Reply & string,
  asking: Asking,
): Promise<Reply> {
  const { key, config: file, timeoutMs = 10_000 } = asking;
  const address = asking.url ?? (process.env.UNDERSTUDY_URL?.trim() || DEFAULT_URL);
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (!url || !/^https?:$/.test(url.protocol))
    throw new ConfigError(
      `${asking.url === undefined ? 'UNDERSTUDY_URL' : '--url'} must be a proxy's address, such as ${DEFAULT_URL}.`,
    );
  const target = new URL(url.origin + url.pathname.replace(/(?:\/v1|\/status)?\/?$/, '') + path);

  const signal = AbortSignal.timeout(timeoutMs);
  let reply = await get(target, key, signal);
  if (reply.status === 401 && key === undefined) {
    const adminKey = await (await import('../config/index.js')).loadAdminKey({ file });
    if (adminKey) reply = await get(target, adminKey, AbortSignal.timeout(timeoutMs));
  }
  const { status, json } = reply;
  if (status === 200 && Array.isArray(json?.[field])) return json as Reply;
  const said = (json?.error as { message?: unknown } | undefined)?.message;
  if (typeof said !== 'string')
    throw new ConfigError(`${url.origin} answered ${status}, and not as Understudy does. Check --url.`);
  const hint = status === 401 ? ' Give it with --key, or the config with --config.' : '';
  throw new ConfigError(printable(`${url.origin} says: ${said}${hint}`));
}

async function get(url: URL, key: string | undefined, signal: AbortSignal) {
  const { get: send } = await (url.protocol === 'https:' ? import('node:https') : import('node:http'));
  try {
    const headers = key ? { authorization: `Bearer ${key}` } : {};
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      send(url, { headers, signal, agent: false }, resolve).on('error', reject);
    });
    const chunks: Buffer[] = [];
    let size = 0;
    for await (const chunk of response) {
      size += chunk.length;
      if (size > MAX_REPLY_BYTES) throw new Error('its reply is too large');
      chunks.push(chunk);
    }
    return { status: response.statusCode, json: objectIn(Buffer.concat(chunks).toString()) };
  } catch (error) {
    const { message, code } = error as NodeJS.ErrnoException;
    const cause = signal.aborted ? 'it did not answer in time' : message || code;
    throw new ConfigError(
      printable(`Cannot ask the proxy at ${url.origin}: ${cause}. Give its address with --url.`),
    );
  }
}

function objectIn(text: string): Record<string, unknown> | undefined {
  try {
    return Object(JSON.parse(text));
  } catch {
    return undefined;
  }
}
