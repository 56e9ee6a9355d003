import { type FileHandle, mkdir, open, rename, rm, stat } from 'node:fs/promises';
import { dirname } from 'node:path';
import type { RecorderSettings } from '../../core/index.js';

const OWNER_ONLY = 0o600;
const NEWLINE = Buffer.from('\n');

/** The current file is generation 0, and a higher one is older. */
export const generation = (path: string, age: number): string => (age === 0 ? path : `${path}.${age}`);

export const exists = (path: string): Promise<boolean> => stat(path).then(Boolean, () => false);

/**
 * Appends lines, taking each from the list once it is written, and starts a new file rather than pass `maxSize`.
 * The file is opened each time, so it may be moved or deleted while the proxy runs.
 */
export async function appendLines(settings: RecorderSettings, lines: Buffer[]): Promise<void> {
  await mkdir(dirname(settings.path), { recursive: true, mode: 0o700 });
  while (lines.length > 0) {
    const file = await open(settings.path, 'a+', OWNER_ONLY);
    const written = await fill(file, lines, settings.maxSize).finally(() => file.close());
    if (written === 0) await rotate(settings);
    lines.splice(0, written);
  }
}

/** Returns how many of the lines there was room for. */
async function fill(file: FileHandle, lines: readonly Buffer[], maxSize: number): Promise<number> {
  const stats = await file.stat();
  if (stats.isFile() && (stats.mode & 0o777) !== OWNER_ONLY) await file.chmod(OWNER_ONLY);
  // A crash or a full disk may have left half a line, which must not take the next one with it.
  const last = stats.size > 0 ? (await file.read(Buffer.alloc(1), 0, 1, stats.size - 1)).buffer : NEWLINE;
  const mend = last.equals(NEWLINE) ? [] : [NEWLINE];
  let size = stats.size + mend.length;
  let count = 0;
  for (const { length } of lines) {
    if (size > 0 && size + length > maxSize) break;
    size += length;
    count++;
  }
  if (count > 0) await file.appendFile(Buffer.concat([...mend, ...lines.slice(0, count)]));
  return count;
}

async function rotate({ path, maxFiles }: RecorderSettings): Promise<void> {
  let oldest = 0;
  while (await exists(generation(path, oldest + 1))) oldest++;
  for (let age = oldest; age >= 0; age--) {
    if (age + 1 >= maxFiles) await rm(generation(path, age));
    else await rename(generation(path, age), generation(path, age + 1));
  }
}
