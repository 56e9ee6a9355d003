import {
  type AnswerWriter,
  type Call,
  dataOf,
  type EndedRequest,
  type ErrorResponse,
  type Frame,
  type Progress,
  parseJson,
} from '../core/index.js';

/** A request that is being served. */
export interface Running extends Progress {
  /** Writes a stream's heartbeats and its error. */
  readonly writer: AnswerWriter;
  /** Every target has failed the request, and it is held until one returns. */
  readonly isWaitingOut?: boolean;
  /** Ends the request early: with this error, or with none because the caller has gone. */
  stop(error?: ErrorResponse): void;
}

/**
 * One SSE event as the caller gets it, or one piece of a reply that is not SSE. `raw` is empty where the
 * caller's dialect has nothing to send for the frame's events.
 */
export interface StreamFrame extends Frame {
  readonly raw: string;
}

/** All of an answer that is not streamed, as the caller gets it. */
export interface WholeFrame extends Frame {
  readonly bytes: Buffer;
}

/** A frame's data. A relayed frame has it parsed already, so only a written or cached one is parsed here. */
export function jsonOf({ json, bytes, raw = '' }: Frame): unknown {
  return json ?? parseJson(bytes?.toString() ?? dataOf(Buffer.from(raw, 'latin1').toString()) ?? '');
}

/**
 * Where an answer goes. Its frames have both the bytes to send and the events that they mean, whether the answer
 * was relayed, translated, joined or cached. A request ends in `answer`, `end` or `refuse`, unless its caller left.
 */
export interface Sink {
  /** This is called first. The sink calls `stop` at once if the caller has already gone. */
  follow(running: Running): void;
  /** A header has no effect once the reply has begun. */
  setHeader(name: string, value: string): void;
  /** Sets the status, and the headers' names and values, of an answer that is neither JSON nor events. */
  setHead?(status: number, headers: string[]): void;
  /** Takes a stream's next frame, which may wait for `flush`. */
  write(frame: StreamFrame): void;
  /** Sends the frames that wait. False asks for no more until `whenDrained` calls back. */
  flush(): boolean;
  whenDrained(resume: () => void): void;
  /** Ends a stream whose frames have all been flushed. */
  end(): void;
  answer(frame: WholeFrame): void;
  /** Sends an error reply, or error events if the stream has begun. */
  refuse(error: ErrorResponse): void;
}

/** Serves a request to its end. It never rejects. */
export type Serve = (call: Call, sink: Sink) => Promise<EndedRequest>;

/** Passes everything on. A subclass overrides what it wants to see. */
export class ForwardingSink implements Sink {
  constructor(private readonly sink: Sink) {}

  follow(running: Running): void {
    this.sink.follow(running);
  }

  setHeader(name: string, value: string): void {
    this.sink.setHeader(name, value);
  }

  setHead(status: number, headers: string[]): void {
    this.sink.setHead?.(status, headers);
  }

  write(frame: StreamFrame): void {
    this.sink.write(frame);
  }

  flush(): boolean {
    return this.sink.flush();
  }

  whenDrained(resume: () => void): void {
    this.sink.whenDrained(resume);
  }

  end(): void {
    this.sink.end();
  }

  answer(frame: WholeFrame): void {
    this.sink.answer(frame);
  }

  refuse(error: ErrorResponse): void {
    this.sink.refuse(error);
  }
}

/** Keeps a JSON answer, for a request that the proxy makes for itself. */
export class MemorySink implements Sink {
  whole: WholeFrame | undefined;
  running: Running | undefined;

  follow(running: Running): void {
    this.running = running;
  }

  answer(frame: WholeFrame): void {
    this.whole = frame;
  }

  flush(): boolean {
    return true;
  }

  write(): void {}
  whenDrained(): void {}
  setHeader(): void {}
  end(): void {}
  refuse(): void {}
}
