// The thread that parses a large config for parse.ts.
import { serialize } from 'node:v8';
import { parentPort, workerData } from 'node:worker_threads';
import { readDocument } from './document.js';
import { ConfigError } from './problems.js';

/** The lines stay packed, because only a config with a mistake needs them. */
export type Parsed = { input: unknown; packedLines: Uint8Array } | { fault: string };

function parse({ text, source }: { text: string; source: string }): Parsed {
  try {
    const { input, lines } = readDocument(text, source);
    return { input, packedLines: serialize(lines()) };
  } catch (error) {
    if (error instanceof ConfigError) return { fault: error.message };
    throw error;
  }
}

parentPort?.postMessage(parse(workerData));
