import type { ErrorResponse } from '../../core/index.js';
import { ForwardingSink, type StreamFrame, type WholeFrame } from '../../engine/sink.js';

/** Can hold back the end of a reply, so that the caller cannot refer to a response that other replicas lack. */
export class HoldingSink extends ForwardingSink {
  /** Resolves when all that was held has been passed on. */
  released: Promise<void> | undefined;
  private held: (() => void)[] | undefined;

  /** Whatever comes from now on waits until `work`, which must not reject, is done. */
  holdUntil(work: Promise<unknown> | undefined): void {
    if (!work || this.held) return;
    const held: (() => void)[] = [];
    this.held = held;
    this.released = work.then(() => {
      this.held = undefined;
      for (const pass of held) pass();
    });
  }

  override write(frame: StreamFrame): void {
    this.pass(() => super.write(frame));
  }

  override flush(): boolean {
    if (!this.held) return super.flush();
    this.held.push(() => super.flush());
    return true;
  }

  override end(): void {
    this.pass(() => super.end());
  }

  override answer(frame: WholeFrame): void {
    this.pass(() => super.answer(frame));
  }

  override refuse(error: ErrorResponse): void {
    this.pass(() => super.refuse(error));
  }

  private pass(step: () => void): void {
    if (this.held) this.held.push(step);
    else step();
  }
}
