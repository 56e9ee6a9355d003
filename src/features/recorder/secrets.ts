import type { Config } from '../../core/index.js';
import { isSecret, secretsOf } from '../../engine/redact.js';

export const REDACTED = '[redacted]';
export const CREDENTIAL_NAME = /key|auth|token|secret|cookie/i;
const MAX_RETIRED = 100;

/** Takes keys out of text: those of the config, and those that a reload or a refresh has lately replaced. */
export class Secrets {
  private current: string[] = [];
  private retired: string[] = [];
  private sources: unknown[] = [];
  private pattern: RegExp | undefined;
  private longest = 0;

  /** Costs little unless a key has changed. */
  follow(config: Config): void {
    const sources = [config, ...[...config.providers.values()].map(({ keys }) => keys)];
    if (sources.every((source, at) => source === this.sources[at])) return;
    this.sources = sources;
    const current = new Set(secretsIn(config));
    this.retired = [...this.current, ...this.retired]
      .filter((old) => !current.has(old))
      .slice(0, MAX_RETIRED);
    this.current = [...current];
    // The longest first, since one key may begin with another.
    const all = [...this.current, ...this.retired].sort((a, b) => b.length - a.length);
    this.pattern = all.length > 0 ? new RegExp(all.map(spellingsOf).join('|'), 'g') : undefined;
    this.longest = all[0]?.length ?? 0;
  }

  /** For one request, which may know of `others`. Text that was cut loses its end, where half a key may be. */
  remover(others: readonly string[]): Clean {
    const { pattern } = this;
    const extra = others.filter(isSecret);
    const longest = Math.max(this.longest, ...extra.map(({ length }) => length));
    return (text, wasCut = false) => {
      let clean = pattern ? text.replace(pattern, REDACTED) : text;
      for (const secret of extra) clean = clean.replaceAll(secret, REDACTED);
      return wasCut ? clean.slice(0, Math.max(0, clean.length - longest)) : clean;
    };
  }
}

export type Clean = (text: string, wasCut?: boolean) => string;

function secretsIn({ providers, clients, adminKey = '' }: Config): string[] {
  const ours = [adminKey, ...clients.map(({ key }) => key)].filter(Boolean);
  const theirs = [...providers.values()].flatMap((provider) => secretsOf(provider, CREDENTIAL_NAME));
  return [...ours, ...theirs.filter(isSecret)];
}

/** Encoders differ on punctuation: `/` may come as `\/`, `\u002f` or `%2F`, and JSON may hold JSON. */
function spellingsOf(secret: string): string {
  return secret.replace(/[^a-z0-9]/gi, (character) => {
    const hex = character.charCodeAt(0).toString(16).padStart(4, '0');
    const eitherCase = (digits: string) =>
      digits.replace(/[a-f]/g, (digit) => `[${digit}${digit.toUpperCase()}]`);
    return String.raw`(?:\\{0,3}\u${hex}|\\{1,2}u${eitherCase(hex)}|%${eitherCase(hex.slice(2))})`;
  });
}
