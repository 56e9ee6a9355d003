import type { Usage } from './call.js';
import type { ChatChunk, ChatCompletion } from './chat.js';
import type { ErrorResponse, Failure, RawError } from './failure.js';
import type { Body } from './json/body.js';
import type { Key } from './provider.js';
import type { Target } from './route.js';
import type { SessionStore } from './state.js';

export type EndpointName = 'chat' | 'responses' | 'embeddings';

/** One call to make, in the caller's format. */
export interface WireCall {
  readonly endpoint: EndpointName;
  readonly stream: boolean;
  /** Its `model` is still the caller's. */
  readonly body: Body;
  readonly target: Target;
  readonly key: Key;
  readonly sessionData: SessionStore;
  readonly now: number;
  /** An error has taught what this model calls the token limit, which outranks a wire's guess. */
  readonly limitNameIsKnown?: boolean;
}

export interface WireRequest {
  /** With its query. */
  path: string;
  /** Names in lower case. The engine adds the content type, and the provider's and the caller's headers. */
  headers: Record<string, string>;
  /** Whole, or in parts. */
  body: Buffer | Buffer[];
  /** Absent when the reply is already in the caller's format. */
  translator?: Translator;
}

/** A vendor's way of speaking. */
export interface Wire {
  /** What the request needs that this target cannot honour, in a few words such as `n above 1`. */
  lacks(endpoint: EndpointName, body: Body, target: Target): string | undefined;
  /** Throws `BadRequest` if the request makes no sense. */
  request(outbound: WireCall): WireRequest;
  /** A body that gets round a known refusal without changing the answer's meaning. */
  remedy?(failure: Failure, body: Body, target: Target): Body | undefined;
}

/** A failure inside a 200. It is classified like any error body. */
export interface ErrorReply {
  error: unknown;
}

/** Turns one attempt's reply, parsed but unchecked, into Chat Completions. Throwing fails the attempt. */
export interface Translator {
  /** `json` is the reply's text, in which big integers are still exact. */
  whole(reply: unknown, json?: string): ChatCompletion | ErrorReply;
  /**
   * Usage goes in a last chunk with no choices. The relay drops that chunk if the caller did not
   * ask for it, and adds `[DONE]`.
   */
  event(data: unknown): (ChatChunk | ErrorReply)[];
}

/** One of the calls that the proxy serves: how to tell its whole answers from the rest. */
export interface WireEndpoint {
  readonly name: EndpointName;
  /** Throws `BadRequest` if the body is no such request. */
  check(body: Body): void;
  judgeWhole(reply: unknown, request: Body): WholeVerdict;
  /** Absent if it never streams. */
  readonly streams?: {
    judge(body: Body, target: Target): StreamJudge;
    /** The events that tell a whole reply as a stream. */
    retell(reply: unknown, withUsage: boolean): string;
    /** The event that makes an SDK throw. */
    errorEvent(error: ErrorResponse): string;
  };
}

/** The provider reported an error in this reply or event: its text is for the classifier. */
export type Reported = 'error';

export type WholeVerdict = { kind: 'whole'; outputTokens: number; id?: string } | RawError | Reported;

/** `usage` is an event that holds nothing else; `done` is the last of a stream, finished or not. */
export type EventVerdict = 'quiet' | 'progress' | 'usage' | 'done' | RawError | Reported;

/** Follows one stream. */
export interface StreamJudge {
  /** Takes an event with its framing, one character a byte. */
  read(event: string): EventVerdict;
  /** Reads the bytes only if they are exactly one event of plain progress, which is quick to tell. */
  skim?(bytes: string): boolean;
  /** Why the answer is not whole if it stops here, cleanly or not. */
  shortfall(clean: boolean): RawError | undefined;
  readonly usage: Usage | undefined;
  /** An estimate, for when no usage is reported. */
  readonly outputTokens: number;
  /** The reply's id, where a later request can refer to it. */
  readonly id?: string;
}
