import {
  asksForUsage,
  DONE_EVENT,
  dataOf,
  detected,
  EventSplitter,
  eventOf,
  MALFORMED_EVENT,
  parseJson,
  type RawError,
  type StreamJudge,
  type Translator,
  type Usage,
  type WireEndpoint,
} from '../core/index.js';
import type { Reader, Reading } from './reader.js';
import type { Outlet } from './sink.js';
import { judgeWhole } from './whole-reader.js';

// Not a field of SSE, so SDKs skip it, but some servers put their errors there.
const ERROR_FIELD = 'error:';

// Events are handled as Latin-1, one character a byte: that is quick, and gives back the very same bytes.
const fromText = (text: string) => Buffer.from(text).toString('latin1');
const toText = (bytes: string) => Buffer.from(bytes, 'latin1').toString();

/** Holds a stream back until it commits, then relays whole events, and knows whether it ended whole. */
export class StreamReader implements Reader {
  private readonly streams: NonNullable<WireEndpoint['streams']>;
  private readonly judge: StreamJudge;
  private readonly splitter = new EventSplitter();
  private readonly hidesUsage: boolean;
  private outlet: Outlet | undefined;
  /** Events not yet written: all of them before the commit, and one chunk's after it. */
  private unsent = '';
  private sawData = false;
  private wholeUsage: Usage | undefined;

  constructor(
    private readonly reading: Reading,
    addsUsage: boolean,
    /** A drill: break the stream once it has committed. */
    private readonly cut: RawError | undefined,
  ) {
    const { call, attempt } = reading;
    this.streams = call.endpoint.streams as NonNullable<WireEndpoint['streams']>;
    this.judge = this.streams.judge(attempt.body, attempt.target);
    this.hidesUsage = addsUsage && !asksForUsage(call.body);
  }

  get held(): number {
    return this.unsent.length + this.splitter.partial.length + (this.outlet?.held ?? 0);
  }

  get usage(): Usage | undefined {
    return this.judge.usage ?? this.wholeUsage;
  }

  get outputTokens(): number {
    return this.judge.outputTokens;
  }

  data(chunk: Buffer): void {
    const { reading, outlet } = this;
    const text = chunk.toString('latin1');
    if (outlet && this.maySkim(text) && this.judge.skim?.(text)) {
      reading.heard();
      if (!outlet.write(chunk)) reading.pauseFor(outlet);
    } else {
      this.split(text, chunk);
    }
    if ((this.outlet?.held ?? 0) > reading.limits.maxReply) this.overflow('The answer', 'max_reply');
  }

  private maySkim(text: string): boolean {
    const { translator, limits } = this.reading;
    return !translator && this.splitter.partial === '' && text.length <= limits.maxEvent;
  }

  private split(text: string, chunk: Buffer): void {
    const { reading } = this;
    for (const event of this.splitter.push(text)) {
      if (event.length > reading.limits.maxEvent) return this.overflow('An event', 'max_event');
      this.receive(event);
      if (reading.isOver) return;
    }
    if (this.outlet) this.flush(this.unsent === text ? chunk : undefined);
    else if (this.held > reading.limits.maxHeld)
      return this.overflow('What came before the first token', 'max_held');
    if (this.splitter.partial.length > reading.limits.maxEvent) this.overflow('An event', 'max_event');
  }

  end(cut?: RawError): void {
    const { reading } = this;
    const last = this.splitter.partial;
    const data = dataOf(last);
    const unframed = cut || this.sawData || data !== undefined ? '' : withoutComments(this.unsent + last);
    if (!/^\s*(?:event:|$)/.test(unframed)) {
      this.retell(toText(unframed));
    } else if (data === '[DONE]') {
      this.receive(last);
    } else if (parseJson(data ?? last) !== undefined) {
      // Some SDKs lose an event that lacks its blank line.
      this.receive(`${last}\n\n`);
    } else if (data !== undefined) {
      return this.settle(cut, false);
    }
    if (!reading.isOver) this.settle(cut, !cut);
  }

  private receive(event: string): void {
    const { translator } = this.reading;
    // A provider that fails midway may drop the framing and send its error as bare JSON.
    if (this.sawData && isBareJson(event)) this.failWith(event);
    else if (event.startsWith(ERROR_FIELD)) this.failWith(event.slice(ERROR_FIELD.length));
    else if (translator) this.translate(translator, event);
    else this.relay(event);
  }

  private translate(translator: Translator, event: string): void {
    const data = dataOf(event);
    if (!data || data.startsWith('[DONE]')) return this.relay(event);
    this.sawData = true;
    const parsed = parseJson(toText(data));
    if (parsed === undefined) return this.fail(MALFORMED_EVENT);
    for (const chunk of translator.event(parsed))
      if (!this.reading.isOver) this.relay(fromText(eventOf(chunk)));
  }

  private relay(event: string): void {
    const verdict = this.judge.read(event);
    if (verdict === 'progress') {
      this.sawData = true;
      this.outlet ??= this.reading.commit(this.judge.id);
      this.reading.heard();
      this.unsent += event;
      if (this.cut) this.fail(this.cut);
    } else if (verdict === 'quiet' || verdict === 'usage') {
      this.sawData ||= dataOf(event) !== undefined;
      if (verdict === 'quiet' || !this.hidesUsage) this.unsent += event;
    } else if (verdict === 'done') {
      this.settle(undefined, true, event);
    } else if (verdict === 'error') {
      this.failWith(dataOf(event) ?? event);
    } else {
      this.fail(verdict);
    }
  }

  /** A server that ignored `stream` has sent JSON, which an SDK would take for an empty stream. */
  private retell(text: string): void {
    const { reply, verdict, usage } = judgeWhole(this.reading, text);
    this.wholeUsage = usage;
    this.unsent = '';
    if (!verdict) return;
    const events = this.streams.retell(reply, asksForUsage(this.reading.call.body));
    for (const event of new EventSplitter().push(fromText(events)))
      if (!this.reading.isOver) this.relay(event);
  }

  /** An answer that finished is whole, whatever happened to the connection afterwards. */
  private settle(cut: RawError | undefined, isClean: boolean, done?: string): void {
    const shortfall = this.judge.shortfall(isClean);
    if (shortfall) return this.fail(cut ?? shortfall);
    this.unsent += done ?? (this.reading.translator ? DONE_EVENT : '');
    this.flush();
    this.reading.succeed();
  }

  private flush(sameBytes?: Buffer): void {
    const { outlet, unsent } = this;
    if (!outlet || unsent === '') return;
    this.unsent = '';
    if (!outlet.write(sameBytes ?? Buffer.from(unsent, 'latin1'))) this.reading.pauseFor(outlet);
  }

  private overflow(what: string, limit: string): void {
    this.fail(detected('server_error', `${what} is too large (limits.${limit}).`));
  }

  private fail(fault: RawError): void {
    this.flush();
    this.reading.fail(fault);
  }

  private failWith(bytes: string): void {
    this.flush();
    this.reading.failWith(toText(bytes));
  }
}

const withoutComments = (events: string) => events.replace(/^:.*/gm, '');

function isBareJson(event: string): boolean {
  return event[0] !== 'd' && /^\s*[{[]/.test(event) && dataOf(event) === undefined;
}
