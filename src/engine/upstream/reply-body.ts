import { detected, type Frame, type RawError, ReplyError, Rope, withoutBom } from '../../core/index.js';

/** Takes a reply's next frame, with its text in case it reports an error. Returns whether more frames are wanted. */
export type OnFrame = (frame: Frame, text: string) => boolean;

/** Cuts the bytes of one reply into frames. Its methods throw `ReplyError` when the reply is no answer. */
export interface ReplyBody {
  push(chunk: Buffer): void;
  /** No more bytes will come. `cut` says why, if the connection broke. Returns whether the frames ended cleanly. */
  end(cut: RawError | undefined): boolean;
  /** How many bytes it keeps. */
  readonly held: number;
}

/** The limit is the proxy's own, so this failure counts against no provider and is not retried. */
export const tooLarge = (what: string, limit: string): ReplyError =>
  new ReplyError(detected('reply_too_large', `${what} is larger than the proxy allows (limits.${limit}).`));

/** Collects the start of an error's body. With the status, that says enough, however long the rest is. */
export class ErrorBody implements ReplyBody {
  private readonly bytes = new Rope();

  constructor(private readonly maxBytes: number) {}

  get held(): number {
    return this.bytes.length;
  }

  push(chunk: Buffer): void {
    if (this.bytes.add(chunk).length > this.maxBytes) this.end();
  }

  end(): never {
    throw new ReplyError(withoutBom(this.bytes.joined()).toString('utf8', 0, this.maxBytes));
  }
}
