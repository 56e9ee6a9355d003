import type { Transform } from 'node:stream';
import { createBrotliDecompress, createUnzip } from 'node:zlib';

/** We never ask for compression, and some gateways compress anyway. */
export function decoderFor(encoding: string | undefined): Transform | undefined {
  if (encoding === undefined) return undefined;
  if (/gzip|deflate/i.test(encoding)) return createUnzip();
  return /\bbr\b/i.test(encoding) ? createBrotliDecompress() : undefined;
}
