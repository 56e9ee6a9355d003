import { destination, type Logger, pino } from 'pino';

const FLUSH_AFTER_MS = 50;
// If nothing reads the log, lines are dropped rather than kept without end.
const MAX_UNWRITTEN_BYTES = 16 * 2 ** 20;

/** JSON lines on standard output, written in batches off the hot path. */
export function createLogger(level: string): Logger {
  const output = destination({ sync: false, maxLength: MAX_UNWRITTEN_BYTES });
  // A log that cannot be written must not stop the proxy.
  output.on('error', () => {});

  // Without this batch, pino's own destination adds 14% to a small request's CPU.
  let batch = '';
  const flush = () => {
    if (batch) output.write(batch);
    batch = '';
  };
  const write = (line: string) => {
    if (!batch) setTimeout(flush, FLUSH_AFTER_MS).unref();
    batch += line;
  };
  process.prependListener('exit', flush);
  return pino({ level, base: undefined, formatters: { level: (label) => ({ level: label }) } }, { write });
}
