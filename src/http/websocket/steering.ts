// `response.steer` adds a user's words to a response that has begun. A provider that is asked over HTTP cannot take
// them midway, so the response runs to its end, and they open the next one.
import { CALL_KINDS, resultTypeOf } from '../../../providers/dialects/responses/calls.js';
import { newId } from '../../../providers/dialects/responses/items.js';
import { Body, isObject, type JsonObject, stringify, Verbatim } from '../../core/index.js';
import { itemsIn, type Remembered } from './history.js';
import { type Create, createOf } from './messages.js';

const MAX_WAITING = 16;
const FIELDS = ['type', 'previous_response_id', 'input'];
const MESSAGE_FIELDS = ['type', 'role', 'content'];
const PARTS: unknown[] = ['input_text', 'input_image', 'input_file'];

const FAILURES = {
  invalid_input:
    'A steer has only "previous_response_id" and "input", which is a string or the user\'s messages.',
  response_not_found: 'Only the latest response on this connection can be steered.',
  too_many_pending_steers: `At most ${MAX_WAITING} steers may wait.`,
  successor_creation_failed: 'The steered response was not continued.',
};

interface Steer {
  readonly id: string;
  readonly target: string;
  readonly body: Body;
  /** The client has been told that it waits for tool results. */
  isAnnounced: boolean;
}

/** One connection's steers, from when they are accepted until the response that applies them has begun. */
export class Steering {
  private waiting: Steer[] = [];
  private sequence = 0;

  constructor(private readonly send: (event: string) => void) {}

  get size(): number {
    return this.waiting.reduce((sum, { body }) => sum + body.sourceLength, 0);
  }

  get items(): Buffer[] {
    return this.waiting.map(({ body }) => itemsIn(body));
  }

  /** `target` is the one response that can be steered now. */
  submit(body: Body, target: string | undefined): void {
    if (!isValid(body)) return this.fail(body, 'invalid_input');
    if (!target || body.get('previous_response_id') !== target) return this.fail(body, 'response_not_found');
    if (this.waiting.length >= MAX_WAITING) return this.fail(body, 'too_many_pending_steers');
    body.trim();
    const id = newId('steer');
    this.waiting.push({ id, target, body, isAnnounced: false });
    this.tell('accepted', { steer: { id, previous_response_id: target } });
  }

  /** Asked between turns. It gives the request that applies the steers, unless the client's own next one must. */
  successor(latest: Remembered | undefined, upcoming: Create | undefined): Create | undefined {
    const target = this.waiting[0]?.target;
    if (target === undefined) return undefined;
    if (latest?.id !== target) return void this.failAll();
    if (upcoming?.previous === target) return undefined;
    if (latest.calls.length === 0)
      return createOf(Body.parse(latest.request).with({ input: undefined, previous_response_id: target }));
    return void (upcoming ? this.failAll() : this.announce(latest.calls));
  }

  clear(): void {
    this.waiting = [];
  }

  private announce(calls: readonly JsonObject[]): void {
    const required_input = calls.flatMap((call) =>
      CALL_KINDS.filter(({ type }) => type === call.type).map((kind) => ({
        ...call,
        type: resultTypeOf(kind),
      })),
    );
    for (const waiter of this.waiting.filter(({ isAnnounced }) => !isAnnounced)) {
      waiter.isAnnounced = true;
      const steer = { id: waiter.id, previous_response_id: waiter.target };
      this.tell('pending', { steer, reason: 'waiting_for_required_input', required_input });
    }
  }

  private failAll(): void {
    for (const { body, id } of this.waiting.splice(0)) this.fail(body, 'successor_creation_failed', id);
  }

  private fail(body: Body, code: keyof typeof FAILURES, id?: string): void {
    const echo = (name: string) => new Verbatim(body.raw(name) ?? 'null');
    const steer = { id, previous_response_id: echo('previous_response_id'), input: echo('input') };
    this.tell('failed', { steer, error: { type: 'invalid_request_error', code, message: FAILURES[code] } });
  }

  private tell(news: string, fields: JsonObject): void {
    this.send(stringify({ type: `response.steer.${news}`, sequence_number: this.sequence++, ...fields }));
  }
}

function isValid(body: Body): boolean {
  if (!body.names().every((name) => FIELDS.includes(name))) return false;
  const input = body.get('input');
  return (
    typeof input === 'string' || (Array.isArray(input) && input.length > 0 && input.every(isUsersMessage))
  );
}

function isUsersMessage(item: unknown): boolean {
  if (!isObject(item) || !Object.keys(item).every((name) => MESSAGE_FIELDS.includes(name))) return false;
  const { type = 'message', role, content } = item;
  const hasParts =
    Array.isArray(content) && content.every((part) => isObject(part) && PARTS.includes(part.type));
  return type === 'message' && role === 'user' && (typeof content === 'string' || hasParts);
}
