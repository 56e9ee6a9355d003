import {
  type AnswerEvent,
  type HeaderMap,
  type RawError,
  type RawReader,
  ReplyError,
  Rope,
} from '../../core/index.js';
import { type OnFrame, type ReplyBody, tooLarge } from './reply-body.js';

const FINISH: AnswerEvent = { kind: 'finish', reason: 'stop' };

/** A reply that is not parsed, such as audio, a transcript or a file. Only the connection can tell that it is whole. */
export class RawBody implements ReplyBody {
  /** All of a reply that is read before it is passed on. */
  private readonly whole: Rope | undefined;
  private hasBegun = false;

  constructor(
    private readonly onFrame: OnFrame,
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

  push(chunk: Buffer): void {
    const { whole } = this;
    this.hasBegun = true;
    if (!whole) this.onFrame({ events: this.reader.read(), raw: chunk.toString('latin1') }, '');
    else if (whole.add(chunk).length > this.maxBytes) throw tooLarge('The reply', 'max_reply');
  }

  end(cut: RawError | undefined): boolean {
    const { reader } = this;
    if (cut) throw new ReplyError(cut);
    const given = this.whole?.joined();
    if (given) {
      const bytes = reader.rewrite ? Buffer.from(reader.rewrite(given.toString())) : given;
      const text = bytes.toString();
      const raw = this.isStream ? bytes.toString('latin1') : undefined;
      this.onFrame({ events: reader.read(text), bytes, raw }, text);
    } else {
      this.onFrame({ events: [...(this.hasBegun ? [] : reader.read('')), FINISH], raw: '' }, '');
    }
    return true;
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
