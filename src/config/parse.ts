import { once } from 'node:events';
import { deserialize } from 'node:v8';
import { Worker } from 'node:worker_threads';
import { locator, readDocument } from './document.js';
import type { Parsed } from './parse-worker.js';
import { ConfigError, type Locate } from './problems.js';

// The parser takes about a millisecond for each kilobyte, and cannot be interrupted.
const MAX_PARSED_IN_PLACE = 32 * 1024;

/** Parses a config's YAML. A large one gets a thread of its own, so that a reload holds up no request. */
export async function parseConfig(text: string, source: string): Promise<{ input: unknown; locate: Locate }> {
  if (text.length <= MAX_PARSED_IN_PLACE) {
    const { input, lines } = readDocument(text, source);
    return { input, locate: locator(source, lines) };
  }
  const options = { workerData: { text, source }, execArgv: [] };
  const worker = new Worker(new URL('./parse-worker.js', import.meta.url), options);
  const [parsed] = (await once(worker, 'message')) as [Parsed];
  if ('fault' in parsed) throw new ConfigError(parsed.fault);
  return { input: parsed.input, locate: locator(source, () => deserialize(parsed.packedLines)) };
}
