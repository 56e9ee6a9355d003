import { dataOf, EventSplitter, isObject, type JsonObject, parseJson } from '../../core/index.js';
import { ForwardingSink, type Sink } from '../../engine/sink.js';

const ENDS_SOMETHING = /"response\.(?:output_item\.done|completed|incomplete)"/;

/** Hands over the final response just before the caller gets it, since its next request may come at once. */
export class WatchingSink extends ForwardingSink {
  /** Some servers leave these out of the final response. */
  private readonly items: unknown[] = [];

  constructor(
    sink: Sink,
    private readonly onResponse: (response: JsonObject) => void,
  ) {
    super(sink);
  }

  override write(events: Buffer): boolean {
    if (ENDS_SOMETHING.test(events.toString('latin1')))
      for (const event of new EventSplitter().push(`${events}\n\n`))
        if (ENDS_SOMETHING.test(event)) this.read(event);
    return super.write(events);
  }

  override answer(json: Buffer): void {
    const response = parseJson(json.toString());
    if (isObject(response)) this.onResponse(response);
    super.answer(json);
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
