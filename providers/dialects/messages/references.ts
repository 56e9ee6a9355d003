// What a request can name that Anthropic keeps for the account that made it: a thread, or a container.
import { type AnswerEvent, type Body, objectOr, type Reference } from '../../../src/core/index.js';

export const NEEDS = { thread: 'the rest of a thread', container: 'a container' };

const threadName = (messageId: string) => `thread ${messageId}`;
const containerName = (id: string) => `container ${id}`;

/** The id of the reply that a request's `thread` follows. Such a request holds only its new turn. */
export function threadContinued(thread: unknown): string | undefined {
  const { type = 'create', previous_message_id: id = '' } = objectOr(thread);
  return type === 'create' ? undefined : String(id);
}

export function references(body: Body): Reference[] {
  const found: Reference[] = [];
  const previous = threadContinued(body.unambiguous('thread'));
  if (previous !== undefined)
    found.push({ name: threadName(previous), needs: NEEDS.thread, resendCode: 'thread_unsupported_request' });
  const container = body.unambiguous('container');
  const id = typeof container === 'string' ? container : objectOr(container).id;
  if (typeof id === 'string') found.push({ name: containerName(id), needs: NEEDS.container });
  return found;
}

export const threadMade = (messageId: string): AnswerEvent => ({
  kind: 'reference',
  name: threadName(messageId),
});

export const containerMade = (id: string): AnswerEvent => ({ kind: 'reference', name: containerName(id) });
