import { destination, type Logger, pino } from 'pino';

const BATCH_BYTES = 8 * 1024;
const FLUSH_EVERY_MS = 100;
// If nothing reads the log, lines are dropped rather than kept without end.
const MOST_UNWRITTEN_BYTES = 16 * 2 ** 20;

/** JSON lines on standard output, written in batches off the hot path. */
export function createLogger(level: string): Logger {
  const output = destination({
    sync: false,
    minLength: BATCH_BYTES,
    maxLength: MOST_UNWRITTEN_BYTES,
    periodicFlush: FLUSH_EVERY_MS,
  });
  // A log that cannot be written must not stop the proxy.
  output.on('error', () => {});
  return pino({ level, base: undefined, formatters: { level: (label) => ({ level: label }) } }, output);
}
