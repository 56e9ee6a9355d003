import {
  type AnswerEvent,
  dataOf,
  detected,
  isErrorEvent,
  type Limits,
  MALFORMED_EVENT,
  parseJson,
  type RawError,
  ReplyError,
  type ReplyReader,
  Rope,
  type Splitter,
  withoutBom,
} from '../../core/index.js';
import { type OnFrame, type ReplyBody, tooLarge } from './reply-body.js';

const NO_EVENTS: readonly AnswerEvent[] = [];
const NO_BODY = detected('empty_reply', 'The reply has no body.');
const NOT_JSON = detected('server_error', 'The reply is not valid JSON.');
// SSE has no such field, so SDKs skip it, but some servers put their errors there.
const ERROR_FIELD = 'error:';
const LOOKS_LIKE_SSE = /^\s*(?:data:|event:|id:|:)/;
const BEYOND_ASCII = /[\x80-\xff]/;

// Events are handled as Latin-1, one character a byte: that is quick, and gives back the very same bytes.
const decoded = (bytes: string) =>
  BEYOND_ASCII.test(bytes) ? Buffer.from(bytes, 'latin1').toString() : bytes;

/** Cuts the body of a successful reply into frames, and has the dialect read each once. */
export class ReplyParser implements ReplyBody {
  /** All of a reply that was asked for as JSON. */
  private readonly body: Rope | undefined;
  /** What came before a stream's first data, in case it is no stream. */
  private preamble: string | undefined = '';
  private isWanted = true;

  constructor(
    private readonly onFrame: OnFrame,
    private readonly reader: ReplyReader,
    private readonly splitter: Splitter,
    private readonly limits: Limits,
    /** The reply's bytes can go to the caller as they are. */
    private readonly isRelayed: boolean,
    isStream: boolean,
  ) {
    this.body = isStream ? undefined : new Rope();
  }

  get held(): number {
    return (this.body?.length ?? 0) + this.splitter.partial.length;
  }

  push(chunk: Buffer): void {
    const { body } = this;
    if (!body) this.split(chunk.toString('latin1'));
    else if (body.add(chunk).length > this.limits.maxReply) throw tooLarge('The reply', 'max_reply');
  }

  end(cut: RawError | undefined): boolean {
    if (!this.body) return this.endStream(cut);
    if (cut) throw new ReplyError(cut);
    const bytes = withoutBom(this.body.joined());
    const text = bytes.toString();
    if (text[0] === '{' || !LOOKS_LIKE_SSE.test(text)) return this.whole(text, bytes);
    // A server may stream when it was not asked to.
    this.split(bytes.toString('latin1'));
    return this.isWanted && this.endStream(undefined);
  }

  private split(bytes: string): void {
    const { splitter, limits } = this;
    for (const event of splitter.push(bytes)) {
      if (event.length > limits.maxEvent) throw tooLarge('An event', 'max_event');
      this.isWanted = this.event(event);
      if (!this.isWanted) return;
    }
    if (splitter.partial.length > limits.maxEvent) throw tooLarge('An event', 'max_event');
  }

  /** Reads one SSE event. Returns whether more are wanted. */
  private event(bytes: string): boolean {
    const { reader } = this;
    const raw = this.isRelayed && !this.body ? bytes : undefined;
    const event = decoded(bytes);
    const data = dataOf(event);
    if (event[0] !== 'd' && event.includes('error') && isErrorEvent(event))
      throw new ReplyError(data ?? event);
    if (!data) {
      if (event.startsWith(ERROR_FIELD)) throw new ReplyError(event.slice(ERROR_FIELD.length));
      if (this.preamble !== undefined) this.preamble += bytes;
      // A provider that fails midway may drop the framing and send its error as bare JSON.
      else if (/^\s*[{[]/.test(event)) throw new ReplyError(event);
      return this.onFrame({ events: NO_EVENTS, raw }, '');
    }
    this.preamble = undefined;
    const events = reader.endMarker?.(data);
    if (events) return this.onFrame({ events, raw }, data);
    const json = parseJson(data);
    if (json === undefined) throw new ReplyError(MALFORMED_EVENT);
    return this.onFrame({ events: reader.event(json, data), raw, json }, data);
  }

  private endStream(cut: RawError | undefined): boolean {
    const { reader, preamble } = this;
    const last = this.splitter.partial;
    const data = dataOf(last);
    const unframed =
      cut || preamble === undefined || data !== undefined ? '' : (preamble + last).replace(/^:.*/gm, '');
    // A server that ignored `stream` has sent JSON, which an SDK would take for an empty stream.
    if (!/^\s*(?:event:|$)/.test(unframed)) return this.whole(decoded(unframed).replace(/^\ufeff/, ''));

    const isWholeJson = parseJson(data ?? last) !== undefined;
    // Some SDKs lose an event that lacks its blank line.
    if (isWholeJson) this.isWanted = this.event(`${last}\n\n`);
    else if (data?.[0] === '[' && data.endsWith(']')) this.isWanted = this.event(last);
    const isClean = !cut && (isWholeJson || data === undefined);
    const events = this.isWanted ? reader.end?.(isClean) : undefined;
    if (cut && events?.some(({ kind }) => kind === 'error')) throw new ReplyError(cut);
    if (events?.length) this.onFrame({ events, raw: this.isRelayed && !this.body ? '' : undefined }, '');
    return isClean;
  }

  private whole(text: string, bytes?: Buffer): true {
    const json = parseJson(text);
    if (json === undefined) {
      // Half an answer holds the model's words, and those must never be classified.
      const mayBeAnAnswer = /^\s*[{[]|"\s*:\s*\[\s*\{/.test(text) && !/"error"\s*:\s*[{"]/.test(text);
      throw new ReplyError(text.trim() === '' ? NO_BODY : mayBeAnAnswer ? NOT_JSON : text);
    }
    const events = this.reader.whole(json, text);
    this.onFrame({ events, bytes: this.isRelayed ? bytes : undefined, json }, text);
    return true;
  }
}
