import { detected } from './failure.js';

export const MALFORMED_EVENT = detected('server_error', 'The stream holds an event that is not JSON.');
export const DONE_EVENT = 'data: [DONE]\n\n';

export const eventOf = (data: unknown): string => `data: ${JSON.stringify(data)}\n\n`;

/** An event whose name is its data's `type`. */
export const namedEventOf = (data: { type: string; [field: string]: unknown }): string =>
  `event: ${data.type}\n${eventOf(data)}`;

/** The first `ending` after `from` ends the text, and its lines have no carriage returns. */
const endsOnce = (text: string, ending: string, from = 0) =>
  text.length > 2 && text.indexOf(ending, from) === text.length - 2 && !text.includes('\r');

/** An event's data lines, joined; undefined if it has none. */
export function dataOf(event: string): string | undefined {
  // Nearly every event is one line of data, after at most a name.
  const start = event.startsWith('event:') ? event.indexOf('\n') + 1 : 0;
  if (event.startsWith('data:', start) && event.endsWith('\n\n') && endsOnce(event, '\n', start))
    return event.slice(start + 5, -2).trim();
  const lines = event
    .replace(/^(?:\xef\xbb\xbf|\ufeff)/, '')
    .split(/\r\n|\n|\r/)
    .filter((line) => line.startsWith('data:'));
  return lines.length > 0 ? lines.map((line) => line.slice(5).trim()).join('\n') : undefined;
}

export const isErrorEvent = (event: string): boolean => /^event: ?error\s*$/m.test(event);

const BLANK_LINE = /\n\r?\n|\r\r/g;

/** Cuts a stream into whole SSE events, each with its framing. Bytes are handled a character each. */
export interface Splitter {
  push(piece: string): string[];
  /** The start of an event whose end has not come. */
  readonly partial: string;
}

/** Splits SSE, in time linear in its length. */
export class EventSplitter implements Splitter {
  partial = '';
  // The end of `partial`, kept apart because reading from a string that is being built copies all of it.
  private lastTwo = '';

  push(piece: string): string[] {
    // As a rule, each piece is one event.
    if (this.partial === '' && endsOnce(piece, '\n\n')) return [piece];
    const events: string[] = [];
    const text = this.lastTwo + piece;
    let start = this.lastTwo.length;
    BLANK_LINE.lastIndex = 0;
    while (BLANK_LINE.lastIndex < text.length && BLANK_LINE.test(text)) {
      events.push(this.partial + text.slice(start, BLANK_LINE.lastIndex));
      this.partial = '';
      start = BLANK_LINE.lastIndex;
    }
    this.partial += text.slice(start);
    this.lastTwo = text.slice(Math.max(events.length > 0 ? start : 0, text.length - 2));
    return events;
  }
}
