import { Duplex } from 'node:stream';

const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** One end of a connection in memory, with as much of a TCP socket's behaviour as HTTP needs. */
export class MemorySocket extends Duplex {
  private peer!: MemorySocket;
  /** Ends the write that waits for the peer to read. */
  private resumeWriting: (() => void) | undefined;
  private idleTimer: NodeJS.Timeout | undefined;
  /** A real socket keeps its process running while a reply is awaited. This timer does that job. */
  private readonly keepAlive = setInterval(() => {}, LONGEST_TIMER_MS).unref();

  private constructor() {
    super({ allowHalfOpen: false });
  }

  static pair(): [MemorySocket, MemorySocket] {
    const [one, other] = [new MemorySocket(), new MemorySocket()];
    one.peer = other;
    other.peer = one;
    return [one, other];
  }

  ref(): this {
    this.keepAlive.ref();
    return this;
  }

  unref(): this {
    this.keepAlive.unref();
    return this;
  }

  setTimeout(ms: number): this {
    clearTimeout(this.idleTimer);
    const isWanted = ms > 0 && !this.destroyed;
    this.idleTimer = isWanted ? setTimeout(() => this.emit('timeout'), ms).unref() : undefined;
    return this;
  }

  resetAndDestroy(): this {
    return this.destroy();
  }

  override _read(): void {
    this.peer.release();
  }

  override _writev(writes: { chunk: Buffer }[], done: () => void): void {
    const bytes = Buffer.concat(writes.map(({ chunk }) => chunk));
    // The bytes arrive in a later turn, so that neither end runs inside a call of the other.
    setImmediate(() => {
      const { peer } = this;
      this.resumeWriting = done;
      peer.idleTimer?.refresh();
      if (peer.destroyed || peer.push(bytes)) this.release();
    });
  }

  override _final(done: () => void): void {
    this.peer.push(null);
    done();
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    clearInterval(this.keepAlive);
    this.setTimeout(0);
    // The peer can still read what was sent before the close.
    setImmediate(() => {
      this.peer.push(null);
      this.peer.release();
    });
    done(error);
  }

  private release(): void {
    const { resumeWriting } = this;
    if (!resumeWriting) return;
    this.resumeWriting = undefined;
    this.idleTimer?.refresh();
    resumeWriting();
  }
}
