import type { Config } from '../../core/index.js';
import { isSecret, patternOf, REDACTED, secretsOf } from '../../engine/redact.js';

const MAX_RETIRED = 100;

/** Takes keys out of text: those of the config, and those that a reload or a refresh has lately replaced. */
export class Secrets {
  private current: string[] = [];
  private retired: string[] = [];
  private sources: unknown[] = [];
  private pattern: RegExp | undefined;
  private longest = 0;

  /** Brings the list of keys up to date with the config. It is cheap unless a key has changed. */
  follow(config: Config): void {
    const sources = [config, ...[...config.providers.values()].map(({ keys }) => keys)];
    if (sources.every((source, at) => source === this.sources[at])) return;
    this.sources = sources;
    const current = new Set(secretsIn(config));
    this.retired = [...this.current, ...this.retired]
      .filter((old) => !current.has(old))
      .slice(0, MAX_RETIRED);
    this.current = [...current];
    const all = [...this.current, ...this.retired];
    this.pattern = patternOf(all);
    this.longest = Math.max(0, ...all.map(({ length }) => length));
  }

  /**
   * Makes the redactor for one request, which also removes the keys in `others`. Text that was cut short
   * loses its end too, since half a key may be there.
   */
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
  const ours = [adminKey, ...clients.flatMap(({ keys, jwt }) => [...keys, ...(jwt?.secrets ?? [])])].filter(
    Boolean,
  );
  return [...ours, ...[...providers.values()].flatMap(secretsOf).filter(isSecret)];
}
