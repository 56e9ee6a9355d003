import type { ErrorResponse } from '../core/index.js';

/** Why a request ends early: with this error, or with none because the caller has gone. */
export interface Stop {
  readonly error: ErrorResponse | undefined;
}

/** Ends all that is under way for one request. */
export class Cancellation {
  stopped: Stop | undefined;
  // This is made when it is first needed. Most requests never wait, and making it costs as much as reading a body.
  private controller: AbortController | undefined;

  /** The signal that ends the request's waits and subrequests. */
  get signal(): AbortSignal {
    this.controller ??= new AbortController();
    if (this.stopped) this.controller.abort();
    return this.controller.signal;
  }

  stop(error: ErrorResponse | undefined): void {
    this.stopped ??= { error };
    this.controller?.abort();
  }
}

/** Runs `listener` when the signal aborts, or now if it has. Returns a function that removes the listener. */
export function onAbort(signal: AbortSignal, listener: () => void): () => void {
  if (signal.aborted) listener();
  else signal.addEventListener('abort', listener);
  return () => signal.removeEventListener('abort', listener);
}

/** Resolves after a time, or sooner if the signal aborts or `event` comes. */
export async function sleep(ms: number, signal: AbortSignal, event?: Promise<unknown>): Promise<void> {
  let wake = () => {};
  const woken = new Promise<void>((resolve) => {
    wake = resolve;
  });
  const timer = setTimeout(wake, Math.max(0, ms));
  const ignoreAbort = onAbort(signal, wake);
  event?.then(wake, wake);
  await woken;
  clearTimeout(timer);
  ignoreAbort();
}
