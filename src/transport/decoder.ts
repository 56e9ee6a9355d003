import type { Transform } from 'node:stream';
import zlib, { createBrotliDecompress, createUnzip } from 'node:zlib';

/** Node has it from 22.15 on. */
const { createZstdDecompress } = zlib as { createZstdDecompress?: () => Transform };

/** Decompresses a request, or a reply from a gateway that compresses unasked. Undefined if this Node cannot. */
export function decoderFor(encoding: string | undefined): Transform | undefined {
  if (encoding === undefined) return undefined;
  if (/gzip|deflate/i.test(encoding)) return createUnzip();
  if (/zstd/i.test(encoding)) return createZstdDecompress?.();
  return /\bbr\b/i.test(encoding) ? createBrotliDecompress() : undefined;
}
