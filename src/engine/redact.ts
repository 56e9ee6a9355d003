import type { Attempt, Key, Provider } from '../core/index.js';

export const REDACTED = '[redacted]';
export const CREDENTIAL_NAME = /key|auth|token|secret|cookie/i;
// A shorter key is a placeholder, and hiding it would mangle ordinary words.
const MIN_SECRET = 12;
// A caller chooses its credential, and a pattern for a longer one could be too large to compile.
const MAX_SPELT_SECRET = 4096;

// Patterns are cached by the key in use, since a provider's keys can be replaced while an attempt runs.
const patterns = new WeakMap<Key, { keys: Provider['keys']; pattern: RegExp | undefined }>();

/** Takes the provider's secrets out of text that came from it. */
export function redact(text: string, { target, key }: Pick<Attempt, 'target' | 'key'>): string {
  const { keys } = target.provider;
  if (key.caller) return redact(withoutCallers(text, key), { target, key: keys[0] as Key });
  if (patterns.get(key)?.keys !== keys) {
    const secrets = [...secretsIn(key), ...secretsOf(target.provider)].filter(isSecret);
    patterns.set(key, { keys, pattern: patternOf(secrets) });
  }
  const pattern = patterns.get(key)?.pattern;
  return pattern ? text.replace(pattern, REDACTED) : text;
}

/** A caller's credential lasts for one request, so its pattern is made only for a text that is long enough to hold it. */
function withoutCallers(text: string, key: Key): string {
  return secretsIn(key)
    .filter((secret) => isSecret(secret) && secret.length <= text.length)
    .reduce((clean, secret) => {
      const spellings = secret.length <= MAX_SPELT_SECRET ? (patternOf([secret]) as RegExp) : secret;
      return clean.replaceAll(spellings, REDACTED);
    }, text);
}

export const isSecret = (text: string): boolean => text.length >= MIN_SECRET;

const secretsIn = ({ secret, credential }: Key) => credential?.secrets ?? [secret];

/** A provider's keys, and the values of the headers and query fields that are named like credentials. */
export function secretsOf({ keys, headers, query }: Provider): string[] {
  const fields = [...Object.entries(headers), ...new URLSearchParams(query)];
  const credentials = fields.filter(([name]) => CREDENTIAL_NAME.test(name));
  return [...keys.flatMap(secretsIn), ...credentials.map(([, value]) => value.replace(/^\w+ /, ''))];
}

/** Matches every spelling of these secrets. Undefined if there are none. */
export function patternOf(secrets: readonly string[]): RegExp | undefined {
  // The longest secret is matched first, since one key may begin with another.
  const sorted = [...new Set(secrets)].sort((a, b) => b.length - a.length);
  return sorted.length > 0 ? new RegExp(sorted.map(spellingsOf).join('|'), 'g') : undefined;
}

/** Encoders differ on punctuation: `/` may come as `\/`, `\u002f` or `%2F`, and JSON may hold JSON. */
function spellingsOf(secret: string): string {
  return secret.replace(/[^a-z0-9]/gi, (character) => {
    const hex = character.charCodeAt(0).toString(16).padStart(4, '0');
    const percent = Buffer.from(character).toString('hex').replace(/../g, '%$&');
    return String.raw`(?:\\{0,3}\u${hex}|\\{1,2}u${eitherCase(hex)}|${eitherCase(percent)})`;
  });
}

const eitherCase = (hex: string) => hex.replace(/[a-f]/g, (digit) => `[${digit}${digit.toUpperCase()}]`);
