import {
  type Answer,
  type AnswerEvent,
  type AnswerWriter,
  type Call,
  type ErrorResponse,
  type EventOf,
  eventsOf,
  type Frame,
  type HeaderMap,
  headerOf,
  isObject,
  type JsonObject,
  namedEventOf,
  type Usage,
} from '../../../../src/core/index.js';
import { nativeIn, newId, stringOr } from '../items.js';
import { endingOf, IN_PROGRESS, settingsOf, streamError, usageOf } from './envelope.js';
import { Output } from './output.js';
import { toolboxOf } from './tools.js';

const SEQUENCE_NUMBER = /("sequence_number":\s*)(\d+)/;

export const isCodex = (headers: HeaderMap): boolean =>
  'x-codex-window-id' in headers ||
  /codex/i.test(`${headerOf(headers, 'originator')} ${headerOf(headers, 'user-agent')}`);

export class ResponsesWriter implements AnswerWriter {
  private readonly output: Output;
  private readonly model: string;
  /** The response object that the caller was first sent, without its large fields: instructions, tools and output. */
  private head: JsonObject | undefined;
  private settings: JsonObject | undefined;
  private sequence = 0;
  /** The last frame relayed. Its number is read only if an event of ours must follow it. */
  private lastRelayed = '';
  /** An event of ours has taken a number, so the provider's numbers no longer hold. */
  private hasWritten = false;

  constructor(private readonly call: Call) {
    this.model = stringOr(call.body.get('model'), call.route.name);
    // Codex drops a message that has a refusal part.
    this.output = new Output(
      (name, fields) => this.event(`response.${name}`, fields),
      !isCodex(call.headers),
    );
  }

  /** A writer has no clock, so every timestamp that it writes is the request's start. */
  private get seconds(): number {
    return Math.floor(this.call.startedAt / 1000);
  }

  relay({ raw = '', json, events }: Frame): string {
    let before = '';
    if (isObject(json) && isObject(json.response)) {
      if (this.head) before = this.untold(events);
      const { instructions, tools, output, ...head } = json.response;
      this.head ??= head;
    } else if (isObject(json)) {
      this.output.follow(json);
    }
    if (this.hasWritten) return before + raw.replace(SEQUENCE_NUMBER, (_, name) => name + this.sequence++);
    if (isObject(json)) this.lastRelayed = raw;
    return raw;
  }

  write(event: AnswerEvent): string {
    this.readRequest();
    switch (event.kind) {
      case 'start':
        return this.start(event);
      case 'open':
        return this.start() + this.output.open(event.part);
      case 'delta':
        return this.output.delta(event.text);
      case 'close':
        return this.output.close(event);
      case 'extra':
        return this.output.extra(nativeIn(event) ?? {});
      default:
        return '';
    }
  }

  end({ reason }: EventOf<'finish'>, usage: Usage): string {
    this.readRequest();
    const ending = endingOf(reason, this.seconds);
    const before = this.start() + this.output.closeAll(ending.status);
    return before + this.event(`response.${ending.status}`, { response: this.finished(ending, usage) });
  }

  /** Codex counts only events, and the SDKs throw on one that comes before `response.created`. */
  heartbeat(): string {
    return this.head || isCodex(this.call.headers) ? this.event('keepalive', {}) : ': keep-alive\n\n';
  }

  /**
   * The error is given three ways: nested for the SDKs, flat as the API documents it, and in the response for
   * Codex.
   */
  fail(failure: ErrorResponse): string {
    const error = streamError(failure);
    const { code, message, param } = error;
    const before = this.start() + this.event('error', { code, message, param, error });
    const response = this.response({ status: 'failed', error: { code, message }, output: this.output.items });
    return before + this.event('response.failed', { response, error });
  }

  whole({ start, parts, finish, usage }: Answer): string {
    this.write(start ?? { kind: 'start' });
    for (const event of parts.flatMap(eventsOf)) this.write(event);
    const ending = endingOf(finish?.reason ?? 'stop', this.seconds);
    this.output.closeAll(ending.status);
    return JSON.stringify(this.finished(ending, usage));
  }

  private start(event?: EventOf<'start'>): string {
    if (this.head) return '';
    const given = event && nativeIn(event);
    const { model = this.model } = event ?? {};
    this.head = { id: newId('resp'), object: 'response', created_at: this.seconds, model, ...given };
    const response = this.response({});
    return this.event('response.created', { response }) + this.event('response.in_progress', { response });
  }

  /** Codex and the AI SDK ignore the final response, so output that appears only there is first sent as events. */
  private untold(events: readonly AnswerEvent[]): string {
    if (!events.some(({ kind }) => kind === 'open') || this.output.items.length > 0) return '';
    const text = events.map((event) => this.write(event)).join('') + this.output.closeAll('completed');
    // Relayed text is Latin-1, one character for each byte.
    return Buffer.from(text).toString('latin1');
  }

  private readRequest(): void {
    if (this.settings) return;
    const { body } = this.call;
    this.settings = settingsOf(body);
    this.output.origins = toolboxOf(body).origins;
  }

  private finished(ending: JsonObject, usage: Usage | undefined): JsonObject {
    return this.response({ ...ending, output: this.output.items, usage: usage ? usageOf(usage) : null });
  }

  private response(state: JsonObject): JsonObject {
    return { ...this.head, ...this.settings, ...this.head, ...IN_PROGRESS, ...state };
  }

  private event(type: string, fields: JsonObject): string {
    if (!this.hasWritten) this.sequence = Number(SEQUENCE_NUMBER.exec(this.lastRelayed)?.[2] ?? -1) + 1;
    this.hasWritten = true;
    return namedEventOf({ type, sequence_number: this.sequence++, ...fields });
  }
}
