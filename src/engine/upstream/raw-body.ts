import { type AnswerEvent, type HeaderMap, type RawError, type RawReader, Rope } from '../../core/index.js';
import type { ReplyBody } from './reply-body.js';
import { type FrameListener, tooLarge } from './reply-parser.js';

const FINISH: AnswerEvent = { kind: 'finish', reason: 'stop' };

/** A reply that is not parsed, such as audio, a transcript or a file. Only the connection can tell that it is whole. */
export class RawBody implements ReplyBody {
  /** All of a reply that is read before it is passed on. */
  private readonly whole: Rope | undefined;
  private hasBegun = false;

  constructor(
    private readonly listener: FrameListener,
    private readonly reader: RawReader,
    type: string,
    private readonly isStream: boolean,
    private readonly maxBytes: number,
  ) {
    this.whole = isStream && reader.streams(type) ? undefined : new Rope();
  }

  get held(): number {
    return this.whole?.length ?? 0;
  }

  data(chunk: Buffer): void {
    const { listener, whole } = this;
    this.hasBegun = true;
    if (!whole) listener.frame({ events: this.reader.read(), raw: chunk.toString('latin1') }, '');
    else if (whole.add(chunk).length > this.maxBytes) listener.fail(tooLarge('The reply', 'max_reply'));
  }

  end(cut?: RawError): void {
    const { listener, reader } = this;
    if (cut) return listener.fail(cut);
    const bytes = this.whole?.joined();
    if (bytes) {
      const text = bytes.toString();
      const raw = this.isStream ? bytes.toString('latin1') : undefined;
      listener.frame({ events: reader.read(text), bytes, raw }, text);
    } else {
      listener.frame({ events: [...(this.hasBegun ? [] : reader.read('')), FINISH], raw: '' }, '');
    }
    if (!listener.isOver) listener.end(undefined, true);
  }
}

/** The names and values of a raw reply's headers that reach the caller. */
export function passedHeaders(headers: HeaderMap, { headers: passes }: RawReader): string[] {
  // A compressed reply is passed on decoded.
  const isStale = (name: string) => name === 'content-length' && 'content-encoding' in headers;
  return Object.entries(headers).flatMap(([name, value]) =>
    typeof value === 'string' && passes.test(name) && !isStale(name) ? [name, value] : [],
  );
}
