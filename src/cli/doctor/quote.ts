// Text that came from a provider, made safe to print.
import { stripVTControlCharacters } from 'node:util';
import type { Attempt } from '../../core/index.js';
import { REDACTED, redact } from '../../engine/redact.js';

const MAX_LENGTH = 300;
const MIN_KEY = 4;

/** What a provider or its model said in this attempt, as one short line with no key in it. */
export function quote(words: string, attempt: Attempt): string {
  // The text is redacted a second time, because removing a terminal escape can join two halves of a key.
  const text = redact(oneLine(words), attempt);
  // `redact` skips short keys as placeholders. But an error that refuses a key is likely to quote it, so
  // even a short one is removed here.
  const { secret } = attempt.key;
  const quotesKey = attempt.result === 'auth' && secret.length >= MIN_KEY;
  const clean = quotesKey ? text.replaceAll(secret, REDACTED) : text;
  return clean.length > MAX_LENGTH ? `${clean.slice(0, MAX_LENGTH)}…` : clean;
}

/** One line, with nothing that a terminal would act on. */
export function oneLine(text: string): string {
  return stripVTControlCharacters(text)
    .replace(/\s+/g, ' ')
    .replace(/[\p{Cc}\p{Cf}]/gu, '')
    .trim();
}
