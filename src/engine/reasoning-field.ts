import {
  type ChatChunk,
  type ChatCompletion,
  type ErrorReply,
  isObject,
  type JsonObject,
  REASONING_FIELDS,
  reasoningOf,
  ThoughtSplitter,
  type Translator,
  textOf,
} from '../core/index.js';

/** Follows a wire's translator, if it has one, and gathers all thoughts in `reasoning_content`. */
export function withReasoningField(inner: Translator | undefined): Translator {
  const splitters = new Map<unknown, ThoughtSplitter>();

  function moved<T>(reply: T, part: 'message' | 'delta'): T {
    if (!isObject(reply) || !Array.isArray(reply.choices)) return reply;
    for (const choice of reply.choices.filter(isObject)) {
      const splitter = (part === 'delta' && splitters.get(choice.index)) || new ThoughtSplitter();
      splitters.set(choice.index, splitter);
      const isLast = part === 'message' || Boolean(choice.finish_reason);
      const message = choice[part] ?? (isLast && part === 'delta' ? {} : undefined);
      if (isObject(message)) choice[part] = gather(message, splitter, isLast);
    }
    return reply;
  }

  return {
    whole: (reply, json) =>
      moved(inner ? inner.whole(reply, json) : (reply as ChatCompletion | ErrorReply), 'message'),
    event: (data) => (inner ? inner.event(data) : [data as ChatChunk]).map((chunk) => moved(chunk, 'delta')),
  };
}

function gather(message: JsonObject, splitter: ThoughtSplitter, isLast: boolean): JsonObject {
  const { thoughts, content } = splitter.push(textOf(message.content), isLast);
  const reasoning = reasoningOf(message) || thoughts;
  // `reasoning_details` stays: its vendor wants it back unchanged.
  for (const field of REASONING_FIELDS) delete message[field];
  if (content || message.content) message.content = content;
  if (reasoning) message.reasoning_content = reasoning;
  return message;
}
