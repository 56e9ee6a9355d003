// What the engine asks of providers/: a dialect reads and writes a format, and a host reaches a server.
import type { Answer, AnswerEvent, EventOf, Frame } from './answer.js';
import type { Usage } from './call.js';
import type { ErrorResponse, Failure, HeaderMap } from './failure.js';
import type { Body } from './json/body.js';
import type { JsonObject } from './json/value.js';
import type { ParamRepairs } from './lessons.js';
import type { PlainDialect } from './plain.js';
import type { DialectName, Prompt } from './prompt.js';
import type { Key } from './provider.js';
import type { Target } from './route.js';
import type { Splitter } from './sse.js';
import type { Steps } from './steps.js';

// The caller's side.

export type EndpointName = DialectName;

export const isConversational = (name: DialectName): boolean =>
  name === 'chat' || name === 'responses' || name === 'messages' || name === 'gemini';

/** Something in a request that an earlier reply made. */
export interface Reference {
  /** As that reply's `reference` event named it. */
  readonly name: string;
  /** What the request would lose elsewhere, in a few words. Absent if it can do without. */
  readonly needs?: string;
  /** The error code on which the caller's client sends its whole history in place of this reference. */
  readonly resendCode?: string;
  /**
   * What is done among several clients if it is not known to be this client's. `pass` is for something that the
   * request holds whole. By default it is refused if it has `needs`, and otherwise passes.
   */
  readonly ifUnknown?: 'refuse' | 'leave-out' | 'pass';
}

/** The token limit and the sampling fields of a dialect that keeps them inside another field, under chat's names. */
export interface NestedSettings {
  read(body: Body): JsonObject;
  /** `undefined` drops a setting. */
  write(body: Body, edits: JsonObject): Body;
}

export interface CallerDialect {
  /** The names that the limit on the answer's tokens goes by, the usual one first. */
  readonly limitFields: readonly string[];
  /** Read and change settings with `settingsIn` and `withSettings`, which use this. */
  readonly nestedSettings?: NestedSettings;
  /** Throws `BadRequest` only for nonsense. What it does not understand is opaque, or among the `needs`. */
  readonly readPrompt: (body: Body) => Prompt;
  /** `base` with the prompt's turns, `maxTokens` and `format` in place of its own. Its other fields stay. */
  writePrompt(prompt: Prompt, base: Body): Body;
  /** `base` with an operator's instructions before the caller's own. */
  instruct(base: Body, instructions: string): Body;
  /** The fields that set how hard the model thinks, as one short text. It parses no history. */
  effort(body: Body): string;
  references?(body: Body): readonly Reference[];
  /** False when surely none of its references has `needs`. It parses no history. */
  mayNeedMaker?(body: Body): boolean;
  /** Where the request asks for something that it can do without, tells which targets give it. It parses no history. */
  prefers?(body: Body): ((target: Target) => boolean) | undefined;
  /** False when surely the provider has none of its references to look up. It parses no history. */
  mayLookUp?(body: Body): boolean;
}

/**
 * Spells one answer for the caller. A stream is `relay`ed while its bytes can pass, and may turn to `write`
 * between any two frames: the writer then carries on from what the caller has had, with the same id.
 * The call's body can be read up to the first `write`, or in `whole`, and may be released otherwise.
 */
export interface AnswerWriter {
  /** Watches a frame of this dialect on its way out, and gives the bytes to send: as a rule, `frame.raw`. */
  relay(frame: Frame): string;
  /**
   * The SSE text for a `start`, `open`, `delta`, `close` or `extra` event, and nothing for the others. `start`
   * comes first, unless frames were relayed. A part is closed before the next opens, even one that was cut.
   */
  write(event: AnswerEvent): string;
  /** All that ends a written stream. Every part has been closed. */
  end(finish: EventOf<'finish'>, usage: Usage): string;
  /** Something that the caller's client counts as a sign of life. It may come before anything else. */
  heartbeat(): string;
  /** The events that make the caller's client fail, wherever the stream has got to. It may be asked again. */
  fail(error: ErrorResponse): string;
  /** A JSON reply. The answer has its `finish`. */
  whole(answer: Answer): string;
}

// The target's side.

/** One attempt to make. */
export interface UpstreamRequest {
  /** Unique to the attempt, for any ids that must be made up. */
  readonly id: string;
  readonly stream: boolean;
  /** In the caller's dialect, with the caller's `model`. */
  readonly body: Body;
  /** `body` ends with an assistant's turn of ours, for the model to carry on as its preset's `prefill` says. */
  readonly isPrefill?: boolean;
  readonly headers: HeaderMap;
  readonly target: Target;
  readonly key: Key;
  /** The caller's id for the conversation. */
  readonly session?: string;
  readonly sessionData: { get(name: string): string | undefined };
  /** What errors have taught about this model's fields. It outranks a dialect's guess. */
  readonly learned: ParamRepairs | undefined;
}

/** A request in the target's dialect. */
export interface UpstreamBody {
  readonly body: Body;
  /** Those that its content calls for, such as a beta. Names are in lower case. */
  readonly headers?: Readonly<Record<string, string>>;
  /** Set where the request is not `body`, posted as JSON. */
  readonly raw?: Pick<HttpRequest, 'method' | 'body' | 'upload'> & { readonly type: string | undefined };
}

/** Makes events of one reply, parsed but unchecked. It keeps nothing of the request. Throwing fails the attempt. */
export interface ReplyReader {
  /** The events for data that ends a stream and is not JSON, such as `[DONE]`. It is asked before any parsing. */
  endMarker?(data: string): readonly AnswerEvent[] | undefined;
  /** `text` is the JSON as it came, in which big integers are still exact. */
  event(json: unknown, text: string): readonly AnswerEvent[];
  /** The bytes have stopped, cleanly or not, with no `end` event. */
  end?(isClean: boolean): readonly AnswerEvent[];
  /** A JSON reply. A server may send one when asked for a stream, and the reverse. */
  whole(json: unknown, text: string): readonly AnswerEvent[];
  /** Set where the reply is not JSON, and passes as its bytes. */
  readonly raw?: RawReader;
}

export interface RawReader {
  /** Whether a reply of this content type may reach the caller as it comes, unread. */
  streams(type: string): boolean;
  /** The events of a reply that was read whole, or with no text those of any piece of one that was not. */
  read(text?: string): readonly AnswerEvent[];
  /** Changes a reply that was read whole. */
  rewrite?(text: string): string;
  /** The reply's headers that reach the caller. */
  readonly headers: RegExp;
}

/** A way round a refusal that leaves the answer's meaning as it is. */
export interface Workaround {
  /** Stored in shared state, so never changed. */
  readonly name: string;
  /** The refusal is likely to recur, so a success is remembered for the requests in the same `lessonScope`. */
  readonly isLasting: boolean;
  answers(failure: Failure): boolean;
  /** Edits a body of this dialect. Undefined if it needs no change. */
  apply(body: Body, target: Target): Body | undefined;
}

export interface TargetDialect {
  readonly name: DialectName;
  /** Its path under the API's root, with any query. */
  path(upstream: UpstreamRequest): string;
  /** The caller's headers that belong to this dialect's protocol, and pass when it is relayed. */
  readonly protocolHeaders?: RegExp;
  /** A request of this same dialect. One that needs no mending changes only in its `model`, and is not parsed. */
  relay?(upstream: UpstreamRequest): UpstreamBody;
  /** What a request of this same dialect asks that this target would ignore, in a few words. It parses no history. */
  lacksInRelay?(body: Body, target: Target): string | undefined;
  readonly translation?: {
    /** What the prompt asks that this target cannot honour, in a few words. `prompt.needs` is checked elsewhere. */
    lacks(prompt: Prompt, target: Target): string | undefined;
    write(prompt: Prompt, upstream: UpstreamRequest): Steps<UpstreamBody>;
  };
  /** `prompt` is given if the request was translated. */
  reader(upstream: UpstreamRequest, prompt?: Prompt): ReplyReader;
  /** In the order to try them, and to apply them. */
  readonly workarounds: readonly Workaround[];
  readonly plain?: PlainDialect;
  /** The dialect that a refusal says to ask this model in instead. */
  redirect?(failure: Failure): DialectName | undefined;
}

export interface HttpRequest {
  /** By default POST. */
  readonly method?: string;
  /** With its query. */
  readonly path: string;
  readonly headers: Record<string, string>;
  /** Whole, or in parts. */
  readonly body: Buffer | Buffer[];
  /** Opens a body that is still arriving, to send in place of `body`. It can be sent only once. */
  readonly upload?: () => AsyncIterable<Buffer>;
}

/** Where and how a provider is reached: address, credentials, signing and framing. */
export interface Host {
  /** Loads the libraries that only this host needs. Awaited before its provider serves. */
  load?(): Promise<void>;
  /** Acts last, on the final body and headers, so that it can sign them. It may add to `headers`. */
  request(
    dialect: TargetDialect,
    upstream: UpstreamRequest,
    body: Body,
    headers: Record<string, string>,
  ): HttpRequest;
  /** Cuts a stream that is not SSE into SSE events. */
  splitter?(dialect: TargetDialect): Splitter | undefined;
}
