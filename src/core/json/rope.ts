// This many small pieces in a row are joined, so that a trickle of bytes costs no more than its size.
const MAX_LOOSE_PIECES = 256;
const SMALL_PIECE = 4096;

/** Keeps bytes in the chunks that they arrived in, and joins them only when one buffer is needed. */
export class Rope {
  length = 0;
  private pieces: Buffer[] = [];
  private loose = 0;

  add(piece: Buffer): this {
    this.length += piece.length;
    if (this.pieces.length === 0) this.pieces = [piece];
    else this.pieces.push(piece);
    this.loose = piece.length < SMALL_PIECE ? this.loose + 1 : 0;
    if (this.loose === MAX_LOOSE_PIECES) {
      this.pieces.push(Buffer.concat(this.pieces.splice(-MAX_LOOSE_PIECES)));
      this.loose = 0;
    }
    return this;
  }

  /** Joins the chunks into one buffer, which then replaces them. */
  joined(): Buffer {
    if (this.pieces.length !== 1) [this.pieces, this.loose] = [[Buffer.concat(this.pieces)], 0];
    return this.pieces[0] as Buffer;
  }

  /** Hands `read` a buffer that holds the range, and the range's place in it. */
  read<T>(start: number, end: number, read: (bytes: Buffer, start: number, end: number) => T): T {
    const first = this.pieces[0] as Buffer;
    if (end <= first.length) return read(first, start, end);
    return read(Buffer.concat(this.views(start, end)), 0, end - start);
  }

  /** Views of the chunks that cover a range. Nothing is copied. */
  views(start: number, end: number): Buffer[] {
    const views: Buffer[] = [];
    let offset = 0;
    for (const piece of this.pieces) {
      const [from, to] = [Math.max(0, start - offset), Math.min(piece.length, end - offset)];
      if (from < to) views.push(piece.subarray(from, to));
      offset += piece.length;
    }
    return views;
  }
}
