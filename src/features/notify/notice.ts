/** Something that an operator should know. Its source lists it for as long as it holds, and it is sent once. */
export interface Notice {
  /** Notices with one topic that are new together make one message. */
  readonly topic: string;
  /** Distinguishes the notice within its topic. It must be the same on every replica. */
  readonly name: string;
  /** The notice may be sent again once no replica has listed it for this long. */
  readonly quietMs: number;
  text(): string;
}

export const MINUTE_MS = 60_000;
export const HOUR_MS = 60 * MINUTE_MS;
