// The headers in which the vendors' clients send a login, and those in which the vendors tell of its account.
import { CALLERS_KEY, digest, type HeaderMap, headerOf, type Key } from '../src/core/index.js';

export const CREDENTIAL_HEADERS = ['authorization', 'x-api-key', 'api-key', 'x-goog-api-key'];
/** These choose among the accounts that one credential can use. */
const ACCOUNT_HEADERS = [
  ...['chatgpt-account-id', 'openai-organization', 'openai-project', 'x-openai-fedramp'],
  ...['anthropic-organization-id', 'anthropic-workspace-id', 'x-goog-user-project'],
];
/** Codex sends these only to the account that it is signed in to. They change while the account stays the same. */
const TURN_HEADERS = ['x-codex-turn-state', 'x-codex-routing-hint', 'version'];
const LOGIN_HEADERS = [...CREDENTIAL_HEADERS, ...ACCOUNT_HEADERS, ...TURN_HEADERS];

/** What an account's reply says of its usage, of the turn and of trying again. */
const REPLY_HEADERS =
  /^(?:anthropic-ratelimit-|x-ratelimit-|x-codex-|x-should-retry$|www-authenticate$)|-(?:used-percent|window-minutes|reset-at)$/;

const BETAS = 'anthropic-beta';
const LOGIN_BETA = 'oauth-';

const betasIn = (headers: HeaderMap) =>
  (headerOf(headers, BETAS) ?? '').split(',').flatMap((beta) => beta.trim() || []);

const isLoginBeta = (beta: string) => beta.startsWith(LOGIN_BETA);

/** A request's headers without the betas that only a login may send. They are not copied if they have none. */
export function withoutLoginBetas(headers: HeaderMap): HeaderMap {
  if (!headerOf(headers, BETAS)?.includes(LOGIN_BETA)) return headers;
  const others = betasIn(headers).filter((beta) => !isLoginBeta(beta));
  const { [BETAS]: _, ...rest } = headers;
  return others.length > 0 ? { ...rest, [BETAS]: others.join(',') } : rest;
}

/** A request's headers with nothing of its caller's login, so that no setting can forward that to another provider. */
export function withoutLogin(headers: HeaderMap): HeaderMap {
  const entries = Object.entries(withoutLoginBetas(headers));
  return Object.fromEntries(entries.filter(([name]) => !LOGIN_HEADERS.includes(name)));
}

/**
 * The key that sends a request's own credential on, as it came. Undefined if the request has none. `isOurs` tells the
 * proxy's own keys, which a caller may have put in the same headers.
 */
export function loginIn(given: HeaderMap, isOurs: (secret: string) => boolean): Key | undefined {
  const present = (names: string[]) =>
    names.flatMap((name) => {
      const value = headerOf(given, name);
      return value ? [{ name, value, secret: value.replace(/^(?:bearer|basic)(?:\s+|$)/i, '') }] : [];
    });
  const credentials = present(CREDENTIAL_HEADERS).filter(({ secret }) => secret && !isOurs(secret));
  if (credentials.length === 0) return undefined;
  const account = [...credentials, ...present(ACCOUNT_HEADERS)];
  const secrets = credentials.map(({ secret }) => secret);
  return {
    ...CALLERS_KEY,
    credential: {
      secrets,
      async authorize({ headers }) {
        for (const { name, value } of [...account, ...present(TURN_HEADERS)]) headers[name] ??= value;
        restoreLoginBetas(headers, betasIn(given));
      },
    },
    caller: {
      id: digest(...account.flatMap(({ name, value }) => [name, value])),
      isPlan: 'chatgpt-account-id' in given || secrets.some((secret) => secret.startsWith('sk-ant-oat')),
      accountHeaders,
    },
  };
}

/** The login's betas go back in their places, even where the others have been dropped. Without them it gets a 401. */
function restoreLoginBetas(headers: Record<string, string>, asked: readonly string[]): void {
  if (!asked.some(isLoginBeta)) return;
  const sent = betasIn(headers);
  const kept = asked.filter((beta) => isLoginBeta(beta) || sent.includes(beta));
  headers[BETAS] = [...new Set([...kept, ...sent])].join(',');
}

function accountHeaders(reply: HeaderMap): [string, string][] {
  return Object.keys(reply)
    .filter((name) => REPLY_HEADERS.test(name))
    .map((name) => [name, headerOf(reply, name) ?? '']);
}
