import { type RawError, Rope, withoutBom } from '../../core/index.js';
import type { FrameListener } from './reply-parser.js';

/** Makes sense of the bytes of one reply. */
export interface ReplyBody {
  data(chunk: Buffer): void;
  /** No more will come. `cut` says why, unless the reply ended properly. */
  end(cut?: RawError): void;
  /** The bytes that it keeps. */
  readonly held: number;
}

/** Collects the start of an error's body. With the status, that says enough, however long the rest. */
export class ErrorBody implements ReplyBody {
  private readonly bytes = new Rope();

  constructor(
    private readonly listener: Pick<FrameListener, 'fail'>,
    private readonly maxBytes: number,
  ) {}

  get held(): number {
    return this.bytes.length;
  }

  data(chunk: Buffer): void {
    if (this.bytes.add(chunk).length > this.maxBytes) this.end();
  }

  end(): void {
    this.listener.fail(withoutBom(this.bytes.joined()).toString('utf8', 0, this.maxBytes));
  }
}
