// InvokeModel streams Anthropic's events in AWS's binary frames.
import type { EventStreamCodec } from '@smithy/eventstream-codec';
import { EventSplitter, isObject, parseJson, type Splitter } from '../../src/core/index.js';

const LENGTH_BYTES = 4;
// Anthropic writes an event's type first, so it can be found without parsing.
const LEADING_TYPE = /^\{\s*"type":\s*"(\w+)"/;

let codec: EventStreamCodec;

export async function loadCodec(): Promise<void> {
  const { EventStreamCodec } = await import('@smithy/eventstream-codec');
  codec = new EventStreamCodec(
    (bytes) => Buffer.from(bytes).toString(),
    (text) => Buffer.from(text),
  );
}

export class FrameSplitter implements Splitter {
  /** For a reply that turns out to be text, such as a gateway's error. */
  private text: EventSplitter | undefined;
  private isBinary = false;
  private held = '';
  /** How many bytes must have arrived before the next frame can be read. */
  private needed = LENGTH_BYTES;

  /** Half a frame is given as half an event, which shows that the stream was cut. */
  get partial(): string {
    return this.text?.partial ?? (this.held && `data: {${this.held}`);
  }

  push(piece: string): string[] {
    // A frame begins with its length, which is under 16 MB.
    this.isBinary ||= !this.text && piece[0] === '\0';
    if (!this.isBinary) {
      if (piece) this.text ??= new EventSplitter();
      return this.text?.push(piece) ?? [];
    }
    this.held += piece;
    if (this.held.length < this.needed) return [];
    const bytes = Buffer.from(this.held, 'latin1');
    const events: string[] = [];
    let start = 0;
    for (;;) {
      const left = bytes.length - start;
      this.needed = left < LENGTH_BYTES ? LENGTH_BYTES : Math.max(LENGTH_BYTES, bytes.readUInt32BE(start));
      if (left < this.needed) break;
      try {
        events.push(eventIn(bytes.subarray(start, start + this.needed)));
      } catch {
        return [...events, errorEvent('api_error', 'The stream holds a damaged frame.')];
      }
      start += this.needed;
    }
    this.held = bytes.toString('latin1', start);
    return events;
  }
}

/** Throws if the frame fails its checksums. */
function eventIn(frame: Buffer): string {
  const { headers, body } = codec.decode(frame);
  const header = (name: string) => headers[`:${name}`]?.value;
  const payload = parseJson(Buffer.from(body).toString());
  const { bytes, message, Message, originalMessage } = isObject(payload)
    ? payload
    : ({} as Record<string, unknown>);
  if (header('message-type') !== 'event') {
    const type = header('exception-type') ?? header('error-code');
    return errorEvent(type, message ?? Message ?? originalMessage ?? header('error-message'));
  }
  if (header('event-type') !== 'chunk') return ': unknown frame\n\n';
  const data = Buffer.from(bytes as string, 'base64').toString('latin1');
  const type = LEADING_TYPE.exec(data)?.[1] ?? typeOf(parseJson(data));
  return `event: ${type}\ndata: ${data.replace(/[\r\n]/g, ' ')}\n\n`;
}

const typeOf = (event: unknown) =>
  isObject(event) && /^\w+$/.test(String(event.type)) ? event.type : 'message';

function errorEvent(type: unknown, message: unknown): string {
  const data = JSON.stringify({ type: 'error', error: { type, message } });
  return `event: error\ndata: ${Buffer.from(data).toString('latin1')}\n\n`;
}
