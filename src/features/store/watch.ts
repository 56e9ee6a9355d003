import { isObject, type JsonObject } from '../../core/index.js';
import { ForwardingSink, jsonOf, type Sink, type StreamFrame, type WholeFrame } from '../../engine/sink.js';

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

  override write(frame: StreamFrame): void {
    if (ENDS_SOMETHING.test(frame.raw)) this.read(jsonOf(frame));
    super.write(frame);
  }

  override answer(frame: WholeFrame): void {
    const response = jsonOf(frame);
    if (isObject(response)) this.onResponse(response);
    super.answer(frame);
  }

  private read(data: unknown): void {
    if (!isObject(data)) return;
    const { item, response } = data;
    if (item) this.items.push(item);
    if (!isObject(response)) return;
    const hasOutput = Array.isArray(response.output) && response.output.length > 0;
    this.onResponse(hasOutput ? response : { ...response, output: this.items });
  }
}
