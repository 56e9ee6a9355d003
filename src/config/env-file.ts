import { parse } from 'dotenv';
import type { Env } from './variables.js';

const ASSIGNMENT = /^\s*(?:export\s+)?([\w.-]+)\s*=\s*(.*?)\s*$/;
/**
 * Matches a line that may be a stray key. A key in base64 ends with `=` and looks like an assignment, so it
 * is told apart by its lower-case letters.
 */
const LOOSE_TEXT = /^\s*(?:[^\s#=][^=]*|[^\s#=]*[a-z][^\s=]*=+)\s*$/;
const OPEN_QUOTE = /^(["'`])(?!.*\1)/;

export interface EnvFile {
  readonly values: Env;
  /**
   * For each variable, the number of a line below it that assigns nothing and may be the rest of its value.
   */
  readonly strays: ReadonlyMap<string, number>;
}

/** Reads a `.env`. A list of keys may continue on the next line, if there is a comma at the break. */
export function parseEnvFile(text: string): EnvFile {
  const lines = text.split(/\r\n?|\n/);
  const strays = new Map<string, number>();
  for (let at = 0; at < lines.length; at++) {
    const [, name = '', written = ''] = ASSIGNMENT.exec(lines[at] ?? '') ?? [];
    if (!/KEY|TOKEN|SECRET/i.test(name) || OPEN_QUOTE.test(written)) continue;
    let value = written;
    for (let next = at + 1; LOOSE_TEXT.test(lines[next] ?? ''); next++) {
      const rest = lines[next]?.trim() ?? '';
      if (/["'`#]/.test(value + rest) || !(/,\s*\\?$/.test(value) || rest.startsWith(','))) {
        if (!rest.endsWith('=') || rest.length > 24) strays.set(name, next + 1);
        break;
      }
      value = value.replace(/\\$/, '') + rest;
      [lines[at], lines[next]] = [`${name}=${value}`, ''];
    }
  }
  return { values: parse(lines.join('\n')), strays };
}
