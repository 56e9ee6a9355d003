import type { Attempt, Key, Provider } from '../core/index.js';

// A shorter key is a placeholder, and hiding it would mangle ordinary words.
const MIN_SECRET = 12;
// Some JSON writers escape the `+` or `=` of a base64 key. An escaped backslash is matched to step over it.
const NEEDLESS_ESCAPE = /\\\\|\\u00(2[b-f]|3d|5f)/gi;

// By the key in use, since a provider's keys can be replaced while an attempt runs.
const known = new WeakMap<Key, string[]>();

/** Takes the provider's secrets out of text that came from it. */
export function redact(text: string, { target, key }: Attempt): string {
  let spellings = known.get(key);
  if (!spellings) {
    spellings = spellingsOf([key.secret, ...secretsOf(target.provider)]);
    known.set(key, spellings);
  }
  let clean = text.replace(NEEDLESS_ESCAPE, (whole, hex) =>
    hex ? Buffer.from(hex, 'hex').toString() : whole,
  );
  for (const spelling of spellings) clean = clean.replaceAll(spelling, '[redacted]');
  return clean;
}

export const isSecret = (text: string): boolean => text.length >= MIN_SECRET;

/** Its keys, and the values of the headers and query fields with such names. */
export function secretsOf({ keys, headers, query }: Provider, names = /key|auth|token|secret/i): string[] {
  const fields = [...Object.entries(headers), ...new URLSearchParams(query)];
  const credentials = fields.filter(([name]) => names.test(name));
  return [...keys.map(({ secret }) => secret), ...credentials.map(([, value]) => value.replace(/^\w+ /, ''))];
}

function spellingsOf(secrets: string[]): string[] {
  const real = secrets.filter(isSecret);
  return [
    ...new Set(real.flatMap((secret) => [secret, encodeURIComponent(secret), secret.replaceAll('/', '\\/')])),
  ];
}
