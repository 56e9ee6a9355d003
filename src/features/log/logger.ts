import { setTimeout as sleep } from 'node:timers/promises';
import { type Logger, pino } from 'pino';

const FLUSH_AFTER_MS = 50;
const MAX_BATCH = 16 * 1024;
const LAST_WRITE_WITHIN_MS = 2000;
// If nothing reads the log, lines are dropped rather than kept without end.
const MAX_UNWRITTEN_BYTES = 16 * 2 ** 20;

// Without this batch, pino's own destination adds 14% to a small request's CPU.
let batch = '';
let timer: NodeJS.Timeout | undefined;

/** Adds whole lines to the log. */
export function writeLines(lines: string): void {
  if (!batch) timer = setTimeout(flush, FLUSH_AFTER_MS).unref();
  batch += lines;
  // A larger batch would survive into the garbage collector's old generation, where it costs more to free.
  if (batch.length > MAX_BATCH) flush();
}

function flush(): void {
  clearTimeout(timer);
  if (batch && process.stdout.writableLength < MAX_UNWRITTEN_BYTES) process.stdout.write(batch);
  batch = '';
}

/** JSON lines on standard output. */
export function createLogger(level: string): Logger {
  if (!process.listeners('exit').includes(flush)) {
    process.on('exit', flush);
    // A log that cannot be written must not stop the proxy.
    process.stdout.on('error', () => {});
  }
  return pino(
    { level, base: undefined, formatters: { level: (label) => ({ level: label }) } },
    { write: writeLines },
  );
}

/** Gives a slow reader a moment to take the last lines. One that has stopped must not hold up an exit. */
export async function flushLog(): Promise<void> {
  flush();
  await Promise.race([new Promise((done) => process.stdout.write('', done)), sleep(LAST_WRITE_WITHIN_MS)]);
}
