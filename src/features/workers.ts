import type { Registry } from 'prom-client';
import type { appendLines } from './recorder/files.js';

/** What a feature needs in order to act as one with the other processes of `serve --workers`. */
export interface Workers {
  /** This worker's own, from 1. */
  readonly number: number;
  /**
   * Sets this worker's answer to a question, and returns the way to put it to every worker, this one included.
   * Arguments and answers are plain data. A worker that does not answer in time is left out.
   */
  poll<Args extends unknown[], Answer>(
    question: string,
    answer: (...args: Args) => Answer | Promise<Answer>,
  ): (...args: Args) => Promise<Answer[]>;
  /** The metrics of all the workers, merged. */
  metrics(): Promise<Registry>;
  /** Has the primary write to the recorder's file, so that no two processes write or rotate it at once. */
  readonly appendLines: typeof appendLines;
}
