import {
  dataOf,
  type ErrorResponse,
  EventSplitter,
  isObject,
  type JsonObject,
  parseJson,
} from '../../core/index.js';
import type { Running, Sink } from '../../engine/sink.js';

const ENDS_SOMETHING = /"response\.(?:output_item\.done|completed|incomplete)"/;

/** Hands over the final response just before the caller gets it, since its next request may come at once. */
export class WatchingSink implements Sink {
  /** Some servers leave these out of the final response. */
  private readonly items: unknown[] = [];

  constructor(
    private readonly sink: Sink,
    private readonly onResponse: (response: JsonObject) => void,
  ) {}

  write(events: Buffer): boolean {
    if (ENDS_SOMETHING.test(events.toString('latin1')))
      for (const event of new EventSplitter().push(`${events}\n\n`))
        if (ENDS_SOMETHING.test(event)) this.read(event);
    return this.sink.write(events);
  }

  answer(json: Buffer): void {
    const response = parseJson(json.toString());
    if (isObject(response)) this.onResponse(response);
    this.sink.answer(json);
  }

  follow(running: Running): void {
    this.sink.follow(running);
  }

  setHeader(name: string, value: string): void {
    this.sink.setHeader(name, value);
  }

  whenDrained(resume: () => void): void {
    this.sink.whenDrained(resume);
  }

  end(): void {
    this.sink.end();
  }

  refuse(error: ErrorResponse): void {
    this.sink.refuse(error);
  }

  private read(event: string): void {
    const data = parseJson(dataOf(event) ?? '');
    if (!isObject(data)) return;
    const { item, response } = data;
    if (item) this.items.push(item);
    if (!isObject(response)) return;
    const hasOutput = Array.isArray(response.output) && response.output.length > 0;
    this.onResponse(hasOutput ? response : { ...response, output: this.items });
  }
}
