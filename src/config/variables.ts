import type { Path, Report } from './problems.js';
import { isMapping, valueAt } from './tree.js';

export type Env = Record<string, string | undefined>;

// A default may hold a variable of its own, one level deep.
const REFERENCE = /\$\$\{|\$\{(?:([A-Za-z_]\w*)(?::-((?:[^{}]|\$\{[^{}]*\})*))?\})?/g;
const ONE_REFERENCE = /^\$\{(?:[^{}]|\$\{[^{}]*\})*\}$/;

/** The number or boolean that `text` spells, or else `text`. */
export function typed(text: string): string | number | boolean {
  if (/^(true|false)$/i.test(text)) return text.toLowerCase() === 'true';
  return /^-?(\d+(\.\d+)?|\.\d+)$/.test(text) ? Number(text) : text;
}

function fill(text: string, env: Env, fail: (message: string) => void): string {
  return text.replace(REFERENCE, (written, name?: string, fallback?: string) => {
    if (written === '$${') return '${';
    const found = name && Object.hasOwn(env, name) ? env[name] : undefined;
    const value = found?.trim() ? found : fallback && fill(fallback, env, fail);
    if (value !== undefined) return value;
    fail(
      name
        ? `the variable ${name} is ${found === undefined ? 'not set' : 'empty'}. Set it in the environment or in .env.`
        : 'has a "${" that starts no variable. Write "${NAME}" or "${NAME:-default}", or "$${" for the characters themselves.',
    );
    return written;
  });
}

function substituteText(text: string, path: Path, env: Env, report: Report): unknown {
  const filled = fill(text, env, (message) => report(path, message));
  const isOneVariable = ONE_REFERENCE.test(text);
  if (isOneVariable && filled === '' && typeof path.at(-1) === 'string') return undefined;
  // No schema gives the type of a field in `params`, so a variable there becomes a number or a boolean if it
  // looks like one.
  if (path.includes('params', 3) || path.includes('default_params', 3))
    return isOneVariable ? typed(filled) : filled;
  return path.includes('system_prompt', 3) || path[2] === 'key_command' ? filled : filled.trim();
}

/** A copy of `input` with variables filled in and stray spaces trimmed. A setting that is an empty `${NAME:-}` is left out. */
export function substitute(input: unknown, env: Env, report: Report): unknown {
  // A provider that is disabled needs no credentials.
  function mayBeUnset([section, name = '', field]: Path): boolean {
    if (section !== 'providers' || field === 'enabled' || field === 'base_url') return false;
    const enabled = valueAt(input, [section, name, 'enabled']);
    return typed(fill(String(enabled), env, () => {}).trim()) === false;
  }

  function visit(value: unknown, path: Path, ancestors: readonly unknown[]): unknown {
    if (typeof value === 'string')
      return substituteText(value, path, env, mayBeUnset(path) ? () => {} : report);
    if (ancestors.includes(value))
      return report(path, 'contains itself. Point the alias at something outside it.');
    const child = (item: unknown, step: PropertyKey) => visit(item, [...path, step], [...ancestors, value]);
    if (Array.isArray(value)) return value.map(child);
    if (!isMapping(value)) return value;
    const entries = Object.entries(value).map(([key, item]) => [key, child(item, key)]);
    return Object.fromEntries(entries.filter(([, item]) => item !== undefined));
  }
  return visit(input, [], []);
}
