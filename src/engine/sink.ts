import type { AnswerWriter, Call, ErrorResponse, Progress, Report } from '../core/index.js';

/** A call that is being served. */
export interface Running extends Progress {
  /** Spells a stream's heartbeats and its error. */
  readonly writer: AnswerWriter;
  /** Every target has failed it, and it is held until one returns. */
  readonly isWaitingOut?: boolean;
  /** Ends it early: with this error, or with none because the caller has gone. */
  stop(error?: ErrorResponse): void;
}

/** Where an answer goes. It alone knows the caller. A call ends in one of `answer`, `end` and `refuse`, unless the caller left. */
export interface Sink {
  /** Comes first. Calls `stop` at once if the caller has already gone. */
  follow(running: Running): void;
  /** Has no effect once the reply has begun. */
  setHeader(name: string, value: string): void;
  /** The status, and the headers' names and values, of an answer that is neither JSON nor events. */
  setHead?(status: number, headers: string[]): void;
  /** Takes a stream's whole events. False asks for a pause until `whenDrained` calls back. */
  write(events: Buffer): boolean;
  whenDrained(resume: () => void): void;
  end(): void;
  answer(json: Buffer): void;
  /** An error reply, or error events if the stream has begun. */
  refuse(error: ErrorResponse): void;
}

/** Serves a call to its end. Never rejects. */
export type Serve = (call: Call, sink: Sink) => Promise<Report>;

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

  write(events: Buffer): boolean {
    return this.sink.write(events);
  }

  whenDrained(resume: () => void): void {
    this.sink.whenDrained(resume);
  }

  end(): void {
    this.sink.end();
  }

  answer(json: Buffer): void {
    this.sink.answer(json);
  }

  refuse(error: ErrorResponse): void {
    this.sink.refuse(error);
  }
}

/** Keeps a JSON answer, for a call that the proxy makes for itself. */
export class MemorySink implements Sink {
  json: Buffer | undefined;
  running: Running | undefined;

  follow(running: Running): void {
    this.running = running;
  }

  answer(json: Buffer): void {
    this.json = json;
  }

  write(): boolean {
    return true;
  }

  whenDrained(): void {}
  setHeader(): void {}
  end(): void {}
  refuse(): void {}
}
