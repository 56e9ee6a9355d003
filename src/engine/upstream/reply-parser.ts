import {
  type AnswerEvent,
  dataOf,
  detected,
  type Frame,
  isErrorEvent,
  type Limits,
  MALFORMED_EVENT,
  parseJson,
  type RawError,
  type ReplyReader,
  Rope,
  type Splitter,
  withoutBom,
} from '../../core/index.js';

const NO_EVENTS: readonly AnswerEvent[] = [];
const NO_BODY = detected('empty_reply', 'The reply has no body.');
const NOT_JSON = detected('server_error', 'The reply is not valid JSON.');
// Not a field of SSE, so SDKs skip it, but some servers put their errors there.
const ERROR_FIELD = 'error:';
const LOOKS_LIKE_SSE = /^\s*(?:data:|event:|id:|:)/;
const BEYOND_ASCII = /[\x80-\xff]/;

export const tooLarge = (what: string, limit: string): RawError =>
  detected('server_error', `${what} is too large (limits.${limit}).`);

// Events are handled as Latin-1, one character a byte: that is quick, and gives back the very same bytes.
const decoded = (bytes: string) =>
  BEYOND_ASCII.test(bytes) ? Buffer.from(bytes, 'latin1').toString() : bytes;

export interface FrameListener {
  /** Nothing more is wanted. */
  readonly isOver: boolean;
  /** `text` is the frame's data, for the classifier should it report an error. */
  frame(frame: Frame, text: string): void;
  /** The frames have stopped. They did so cleanly unless there was a `cut`, or half a frame. */
  end(cut: RawError | undefined, isClean: boolean): void;
  /** A string is the provider's own error text. */
  fail(error: RawError | string): void;
}

/** Cuts the body of a successful reply into frames, and has the dialect read each once. */
export class ReplyParser {
  /** All of a reply that was asked for as JSON. */
  private readonly body: Rope | undefined;
  /** What came before a stream's first data, in case it is no stream. */
  private preamble: string | undefined = '';

  constructor(
    private readonly listener: FrameListener,
    private readonly reader: ReplyReader,
    private readonly splitter: Splitter,
    private readonly limits: Limits,
    /** Its bytes can go to the caller as they are. */
    private readonly isRelayed: boolean,
    isStream: boolean,
  ) {
    this.body = isStream ? undefined : new Rope();
  }

  get held(): number {
    return (this.body?.length ?? 0) + this.splitter.partial.length;
  }

  data(chunk: Buffer): void {
    const { body, limits } = this;
    if (!body) return this.split(chunk.toString('latin1'));
    if (body.add(chunk).length <= limits.maxReply) return;
    this.listener.fail(
      detected('server_error', `The reply is over ${limits.maxReply} bytes (limits.max_reply).`),
    );
  }

  end(cut?: RawError): void {
    if (!this.body) return this.endStream(cut);
    if (cut) return this.listener.fail(cut);
    const bytes = withoutBom(this.body.joined());
    const text = bytes.toString();
    if (text[0] === '{' || !LOOKS_LIKE_SSE.test(text)) return this.whole(text, bytes);
    // A server may stream when it was not asked to.
    this.split(bytes.toString('latin1'));
    if (!this.listener.isOver) this.endStream(undefined);
  }

  private split(bytes: string): void {
    const { listener, splitter, limits } = this;
    for (const event of splitter.push(bytes)) {
      if (event.length > limits.maxEvent) return listener.fail(tooLarge('An event', 'max_event'));
      this.event(event);
      if (listener.isOver) return;
    }
    if (splitter.partial.length > limits.maxEvent) listener.fail(tooLarge('An event', 'max_event'));
  }

  private event(bytes: string): void {
    const { listener, reader } = this;
    const raw = this.isRelayed && !this.body ? bytes : undefined;
    const event = decoded(bytes);
    const data = dataOf(event);
    if (event[0] !== 'd' && event.includes('error') && isErrorEvent(event))
      return listener.fail(data ?? event);
    if (!data) {
      if (event.startsWith(ERROR_FIELD)) return listener.fail(event.slice(ERROR_FIELD.length));
      if (this.preamble !== undefined) this.preamble += bytes;
      // A provider that fails midway may drop the framing and send its error as bare JSON.
      else if (/^\s*[{[]/.test(event)) return listener.fail(event);
      return listener.frame({ events: NO_EVENTS, raw }, '');
    }
    this.preamble = undefined;
    const events = reader.fastPath?.(data);
    if (events) return listener.frame({ events, raw }, data);
    const json = parseJson(data);
    if (json === undefined) listener.fail(MALFORMED_EVENT);
    else listener.frame({ events: reader.event(json, data), raw, json }, data);
  }

  private endStream(cut: RawError | undefined): void {
    const { listener, reader, preamble } = this;
    const last = this.splitter.partial;
    const data = dataOf(last);
    const unframed =
      cut || preamble === undefined || data !== undefined ? '' : (preamble + last).replace(/^:.*/gm, '');
    // A server that ignored `stream` has sent JSON, which an SDK would take for an empty stream.
    if (!/^\s*(?:event:|$)/.test(unframed)) return this.whole(decoded(unframed).replace(/^\ufeff/, ''));

    const isWholeJson = parseJson(data ?? last) !== undefined;
    // Some SDKs lose an event that lacks its blank line.
    if (isWholeJson) this.event(`${last}\n\n`);
    else if (data?.[0] === '[' && data.endsWith(']')) this.event(last);
    const isClean = !cut && (isWholeJson || data === undefined);
    const events = listener.isOver ? undefined : reader.end?.(isClean);
    const isCutShort = cut && events?.some(({ kind }) => kind === 'error');
    if (isCutShort) listener.fail(cut);
    else if (events?.length)
      listener.frame({ events, raw: this.isRelayed && !this.body ? '' : undefined }, '');
    if (!listener.isOver) listener.end(cut, isClean);
  }

  private whole(text: string, bytes?: Buffer): void {
    const { listener } = this;
    const json = parseJson(text);
    if (json === undefined) {
      // Half an answer holds the model's words, and those must never be classified.
      const mayBeAnAnswer = /^\s*[{[]|"\s*:\s*\[\s*\{/.test(text) && !/"error"\s*:\s*[{"]/.test(text);
      return listener.fail(text.trim() === '' ? NO_BODY : mayBeAnAnswer ? NOT_JSON : text);
    }
    listener.frame(
      { events: this.reader.whole(json, text), bytes: this.isRelayed ? bytes : undefined, json },
      text,
    );
    if (!listener.isOver) listener.end(undefined, true);
  }
}
