import { readFile } from 'node:fs/promises';
import { ConfigError } from './problems.js';

const CAUSES: Readonly<Record<string, string>> = {
  ENOENT: 'there is no such file',
  ENOTDIR: 'there is no such file',
  EISDIR: 'that is a folder',
  EACCES: 'this user may not read the file',
  ERR_ENCODING_INVALID_ENCODED_DATA: 'the file is not UTF-8',
};

export const codeOf = (error: unknown): string => (error as NodeJS.ErrnoException).code ?? 'unknown error';

export const whyUnreadable = (error: unknown): string =>
  CAUSES[codeOf(error)] ?? `the file cannot be read (${codeOf(error)})`;

/**
 * Reads a UTF-8 file, or gives undefined if there is none. A folder counts as none, since `.env` is a common
 * name for a Python environment.
 */
export async function readText(path: string): Promise<string | undefined> {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(await readFile(path));
  } catch (error) {
    if (['ENOENT', 'ENOTDIR', 'EISDIR'].includes(codeOf(error))) return undefined;
    throw new ConfigError(
      `${path}: ${whyUnreadable(error)}. Save it as UTF-8 text that the proxy's user can read.`,
    );
  }
}
