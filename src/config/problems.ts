import { closest, distance } from 'fastest-levenshtein';

/** A mistake in a config or a command. Its message is ready to print, and holds no secret. */
export class ConfigError extends Error {
  override readonly name = 'ConfigError';
}

export type Path = readonly PropertyKey[];

export interface Problem {
  readonly path: Path;
  /** An unknown key under `path`. It is kept apart because it may be a stray secret. */
  readonly key?: string;
  /** Says what is wrong, and then how to fix it. */
  readonly message: string;
}

export const placeOf = ({ path, key }: Problem): Path => (key === undefined ? path : [...path, key]);

export type Report = (path: Path, message: string) => void;

/** Where a setting was written: a file and its line, or the command line. */
export type Locate = (path: Path) => { source: string; line?: number };

export const startsWith = (path: Path, prefix: Path): boolean =>
  prefix.every((step, at) => path[at] === step);

/** A key can be pasted anywhere, so text from a config is repeated only if it does not look like one. */
function mayBeSecret(text: string): boolean {
  const hasRandomRun = text.match(/[a-z0-9]{12,}/gi)?.some((run) => /\d/.test(run) || run.length >= 20);
  return hasRandomRun || text.length > 64 || /\b(sk|gsk|xai)[-_]|bearer|[@=\p{Cc}]/iu.test(text);
}

export const quote = (text: string): string => (mayBeSecret(text) ? '(hidden)' : `"${text}"`);

/** The candidate that `word` is probably a misspelling of. */
export function nearest(word: string, candidates: readonly string[]): string | undefined {
  if (candidates.length === 0) return undefined;
  const plain = word.toLowerCase();
  const best = closest(plain, candidates);
  const maxTypos = best.length < 5 ? 1 : Math.max(2, Math.floor(best.length / 4));
  const isTransposed = [...plain].sort().join() === [...best].sort().join();
  return isTransposed || distance(plain, best) <= maxTypos ? best : undefined;
}

/** The fix for a word that is not among `candidates`. */
export function suggest(word: string, candidates: readonly string[]): string {
  const near = nearest(word, candidates);
  return near ? `Did you mean "${near}"?` : `Use one of: ${candidates.join(', ')}.`;
}

function spell(path: Path): string {
  const steps = path.map((step) =>
    typeof step === 'number' ? `[${step}]` : `.${mayBeSecret(String(step)) ? '(hidden)' : String(step)}`,
  );
  return steps.join('').replace(/^\./, '');
}

/** One line for each problem, in the order of the file. */
export function errorOf(problems: readonly Problem[], locate?: Locate): ConfigError {
  const lines = problems
    .map((problem) => ({ ...problem, ...locate?.(placeOf(problem)) }))
    .sort((a, b) => (a.line ?? 0) - (b.line ?? 0))
    .map(({ source, line, path, message }) =>
      [line ? `${source}:${line}` : source, spell(path), message].filter(Boolean).join(': '),
    );
  return new ConfigError([...new Set(lines)].join('\n'));
}
