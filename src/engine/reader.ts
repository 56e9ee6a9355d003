import type { Attempt, Call, Limits, RawError, Translator, Usage } from '../core/index.js';
import type { Outlet } from './sink.js';

/** Makes sense of one reply's bytes. */
export interface Reader {
  data(chunk: Buffer): void;
  /** No more will come. `cut` says why, unless the reply ended properly. */
  end(cut?: RawError): void;
  /** The bytes that it keeps. */
  readonly held: number;
  readonly usage: Usage | undefined;
  /** An estimate, for when no usage is reported. */
  readonly outputTokens: number;
}

/** What a reader tells of its reply. */
export interface Reading {
  readonly call: Call;
  readonly attempt: Attempt;
  readonly limits: Limits;
  readonly translator: Translator | undefined;
  /** The attempt has ended: nothing more is wanted. */
  readonly isOver: boolean;
  commit(replyId: string | undefined): Outlet;
  /** The answer has advanced. */
  heard(): void;
  /** Stops the provider until the outlet has room. */
  pauseFor(outlet: Outlet): void;
  succeed(json?: Buffer): void;
  fail(fault: RawError): void;
  /** Fails with the provider's own error text. */
  failWith(body: string): void;
}
